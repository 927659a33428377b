"""Provides one of the gate's own reusable checkouts. They never contain a user's work, so they can be reset."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from checks.config.registry import Registry
from checks.doctor.diagnosis import Diagnosis
from checks.errors import GateError
from checks.files.checkout import Checkout
from checks.files.removal import delete_path, make_writable
from checks.install.stale_files import clear_stale_files
from checks.setups import Setups
from gate.doctor.fix import Provisioner
from gate.doctor.resources import tear_down_at
from gate.git.checkouts import add_clean_checkout, clean_checkout_entries, reset_clean_checkout
from gate.git.snapshots.snapshot import Snapshot
from gate.verify.clean.pool import free_slot, record_use
from gate.verify.worktree_state import WorktreeState
from gate.workspace import Workspace


class _Prepared(NamedTuple):
    workspace: Workspace
    checkout: Checkout
    snapshot: Snapshot | None = None
    """None if files have changed since one was taken."""


class CleanCheckout(NamedTuple):
    workspace: Workspace
    state: WorktreeState
    diagnosis: Diagnosis | None
    """Of every check. None if files have changed since it was made."""


@contextlib.contextmanager
def clean_checkout(workspace: Workspace, commit: str, registry: Registry) -> Iterator[CleanCheckout]:
    """Yield a clean checkout at `commit`, which may be on no branch, with its dependencies installed."""
    with free_slot(workspace, commit, registry) as slot:
        workspace.progress.step("clean checkout", "running")
        reused = _reuse(workspace, slot.root, commit, registry)
        clean, checkout, snapshot = reused or _create(workspace, slot.root, commit, registry)
        workspace.progress.step("clean checkout", "done", str(slot.root))
        provisioner = Provisioner(clean, registry, is_private=True)
        diagnosis = provisioner.run(checkout)
        inputs = {name for record in Setups(checkout).records.values() for name in record.inputs}
        record_use(workspace, slot, commit, inputs)
        if snapshot is None or provisioner.has_tried_a_fix:
            yield CleanCheckout(clean, WorktreeState(clean, Snapshot(clean.repo, freshen=True)), None)
        else:
            yield CleanCheckout(clean, WorktreeState(clean, snapshot, checkout), diagnosis)


def _reuse(workspace: Workspace, root: Path, commit: str, registry: Registry) -> _Prepared | None:
    """Reset an existing checkout. Return None if it is missing, or a killed run left it locked or half written."""
    if root.is_symlink() or not (root / ".git").is_file():
        return None
    with contextlib.suppress(GateError, OSError):
        clean = workspace.at(root)
        if clean.repo.root != root:
            return None
        try:
            return _reset(clean, commit, registry)
        except (GateError, PermissionError):  # a check may have left a read-only folder
            make_writable(root)
            return _reset(clean, commit, registry)
    return None


def _reset(clean: Workspace, commit: str, registry: Registry) -> _Prepared | None:
    """Reset to `commit`. Return None if the content still differs, as after a skip-worktree edit."""
    reset_clean_checkout(clean.repo, commit)
    snapshot = Snapshot(clean.repo, freshen=True)
    if snapshot.edited or snapshot.untracked:
        return None
    checkout = clean.checkout(snapshot.ignored, snapshot.paths_index)
    if clear_stale_files(checkout, registry, snapshot.head.tree):
        return _Prepared(clean, clean.checkout())
    return _Prepared(clean, checkout, snapshot)


def _create(workspace: Workspace, root: Path, commit: str, registry: Registry) -> _Prepared:
    if git_dir := clean_checkout_entries(workspace.repo).get(root):
        tear_down_at(workspace, root, git_dir, registry)  # it is unusable, so it is replaced even if this fails
    delete_path(root)
    root.parent.mkdir(exist_ok=True)
    with workspace.lock_common_dir("clean checkout"):
        add_clean_checkout(workspace.repo, root, commit)
    clean = workspace.at(root)
    return _Prepared(clean, clean.checkout())

"""Provides the gate's own reusable checkout. It never contains a user's work, so it can be reset."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_cache_dir

from checks.cache import digest
from checks.config.registry import Registry
from checks.errors import GateError
from checks.install.provisioning import clear_leftovers
from checks.locks import locked
from gate.doctor.doctor import make_ready
from gate.git.checkouts import add_clean_checkout, reset_clean_checkout
from gate.git.snapshot import Snapshot
from gate.workspace import Workspace


@contextlib.contextmanager
def clean_checkout(workspace: Workspace, commit: str, registry: Registry) -> Iterator[Workspace]:
    """Yield the clean checkout at `commit`, which may be on no branch, with its dependencies installed."""
    progress = workspace.progress
    with locked(workspace.locks / "clean-checkout", lambda: progress.waiting("clean checkout", "another run")):
        progress.step("clean checkout", "running")
        clean = _prepare(workspace, commit, registry)
        progress.step("clean checkout", "done", str(clean.repo.root))
        make_ready(clean, registry)  # the diagnosis reports whatever this cannot fix
        yield clean


def _prepare(workspace: Workspace, commit: str, registry: Registry) -> Workspace:
    common = workspace.repo.common_dir
    name = (common.parent if common.name == ".git" else common).name.removesuffix(".git") or "checkout"
    root = Path(user_cache_dir("foremerge"), "checkouts", digest(str(common))[:12], name).resolve()
    if (root / ".git").is_file():
        with contextlib.suppress(GateError):  # a killed run left it locked or half written: start over
            clean = workspace.at(root)
            if clean.repo.root == root and _reset(clean, commit, registry):
                return clean
    shutil.rmtree(root, ignore_errors=True)
    root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with workspace.lock_common_dir("clean checkout"):
        add_clean_checkout(workspace.repo, root, commit)
    return workspace.at(root)


def _reset(workspace: Workspace, commit: str, registry: Registry) -> bool:
    """Reset to `commit`. Return False if the content still differs, as after a skip-worktree edit."""
    reset_clean_checkout(workspace.repo, commit)
    snapshot = Snapshot(workspace.repo, freshen=True)
    clear_leftovers(workspace.checkout(snapshot.ignored), registry)
    return not (snapshot.edited or snapshot.untracked)

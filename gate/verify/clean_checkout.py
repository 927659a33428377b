"""The gate's own checkout: outside the repository, kept warm, and never anybody's work, so it may be reset."""

import shutil
from pathlib import Path

from platformdirs import user_cache_dir

from checks.cache import digest
from checks.config.registry import Registry
from checks.errors import GateError
from checks.files.kinds import ALWAYS_IGNORED
from checks.install.provisioning import clear_leftovers
from checks.locks import locked
from gate.doctor.doctor import make_ready
from gate.git.command import Git
from gate.git.snapshot import Snapshot
from gate.verify.pipeline import Options, run_verification
from gate.verify.verdicts import Verification
from gate.workspace import Workspace

LOCK_REASON = "foremerge-gate's clean checkout"
"""It is listed among the repository's worktrees, locked with this reason."""

_PLAIN_CHECKOUT = ("-c", "core.sparseCheckout=false", "-c", "core.hooksPath=/dev/null", "-c", "core.fileMode=true")


def verify_in_clean_checkout(
    workspace: Workspace, registry: Registry, verification: Verification, options: Options
) -> Verification:
    """Judge `verification.commit`, which need be on no branch. `inputs` is ignored, and only passes here are reused."""
    progress = workspace.progress
    with locked(workspace.locks / "clean-checkout", lambda: progress.waiting("clean checkout", "another run")):
        progress.step("clean checkout", "running")
        site = _prepare(workspace, verification.commit, registry)
        progress.step("clean checkout", "done", str(site.repo.root))
        make_ready(site, registry)  # what it cannot mend, the diagnosis reports
        return run_verification(
            site, Snapshot(site.repo, freshen=True), registry, verification, options._replace(clean=True)
        )


def _prepare(workspace: Workspace, commit: str, registry: Registry) -> Workspace:
    common = workspace.repo.common_dir
    name = (common.parent if common.name == ".git" else common).name.removesuffix(".git") or "checkout"
    root = Path(user_cache_dir("foremerge"), "checkouts", digest(str(common))[:12], name).resolve()
    if (root / ".git").is_file():
        try:
            site = workspace.at(root)
            if site.repo.root == root and _reset(site, commit, registry):
                return site
        except GateError:
            pass  # a killed run left it locked or half written: start over
    shutil.rmtree(root, ignore_errors=True)
    root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    add = ("worktree", "add", "-q", "-f", "-f", "--detach", "--lock", "--reason", LOCK_REASON, str(root), commit)
    with workspace.lock_common_dir("clean checkout"):
        Git(workspace.repo.root, *_PLAIN_CHECKOUT, *add).wait()
    return workspace.at(root)


def _reset(workspace: Workspace, commit: str, registry: Registry) -> bool:
    """False where the content is not the commit's even so, as after a skip-worktree edit."""
    root = workspace.repo.root
    Git(root, *_PLAIN_CHECKOUT, "checkout", "-q", "-f", "--detach", commit, "--").wait()
    if (root / ".gitmodules").exists():
        Git(root, *_PLAIN_CHECKOUT, "submodule", "update", "-q", "-f", "--recursive").wait()
    Git(root, "clean", "-q", "-ffd", *(f"--exclude={pattern}" for pattern in ALWAYS_IGNORED)).wait()
    snapshot = Snapshot(workspace.repo, freshen=True)
    clear_leftovers(workspace.checkout(snapshot.ignored), registry)
    return not (snapshot.edited or snapshot.untracked)

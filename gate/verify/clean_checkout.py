"""The gate's own checkout: outside the repository, kept warm, and never anybody's work, so it may be reset."""

import shutil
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
from gate.verify.pipeline import Candidate, Options, run_verification
from gate.verify.verdicts import Verification
from gate.workspace import Workspace


def verify_in_clean_checkout(workspace: Workspace, candidate: Candidate, options: Options) -> Verification:
    """Verify the candidate, which need be on no branch. `inputs` is ignored, and only passes here are reused."""
    progress, registry = workspace.progress, candidate.active.registry
    with locked(workspace.locks / "clean-checkout", lambda: progress.waiting("clean checkout", "another run")):
        progress.step("clean checkout", "running")
        site = _prepare(workspace, candidate.head.commit, registry)
        progress.step("clean checkout", "done", str(site.repo.root))
        make_ready(site, registry)  # what it cannot mend, the diagnosis reports
        return run_verification(site, Snapshot(site.repo, freshen=True), candidate, options._replace(clean=True))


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
    with workspace.lock_common_dir("clean checkout"):
        add_clean_checkout(workspace.repo, root, commit)
    return workspace.at(root)


def _reset(workspace: Workspace, commit: str, registry: Registry) -> bool:
    """False where the content is not the commit's even so, as after a skip-worktree edit."""
    reset_clean_checkout(workspace.repo, commit)
    snapshot = Snapshot(workspace.repo, freshen=True)
    clear_leftovers(workspace.checkout(snapshot.ignored), registry)
    return not (snapshot.edited or snapshot.untracked)

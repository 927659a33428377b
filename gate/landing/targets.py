"""Reads and moves a target branch, local or remote, under the landing lock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from checks.errors import GateError
from checks.locks import locked
from gate.git import refs, remotes
from gate.git.branches import fast_forward
from gate.landing.outcomes import Failure
from gate.ledger.landings import Route
from gate.workspace import Workspace


@contextmanager
def landing_lock(workspace: Workspace, waiting: Callable[[], None] = lambda: None) -> Iterator[int]:
    """Hold the repository's landing lock. While blocked, call `waiting`, which may raise to give up."""

    def wait() -> None:
        waiting()
        workspace.progress.waiting("queue", "another landing")

    limit = workspace.settings.landing_wait_seconds
    try:
        with locked(workspace.locks / "landing", wait, holder="another landing", seconds=limit) as lock:
            yield lock
    finally:
        workspace.forget_trunk()  # whoever held the lock may have moved or fetched it


class Target(NamedTuple):
    workspace: Workspace
    route: Route
    lock: int | None = None

    def tip(self) -> str | None:
        """Return the branch's tip, fetching it if it is remote. None if there is no such branch."""
        if self.route.remote is None:
            return self.local_tip() or self.last_fetched()
        self.workspace.progress.step(f"fetch {self.route}", "running")
        tip = self.remote.fetch(self.route.target)
        self.workspace.progress.step(f"fetch {self.route}", "done", tip[:8] if tip else "no such branch")
        return tip

    def require_tip(self) -> str:
        if tip := self.tip():
            return tip
        target, remote = self.route
        if remote:
            raise GateError("NOT_FOUND", f"{remote} has no branch {target}", f"Push it: git push -u {remote} {target}")
        raise GateError("NOT_FOUND", f"There is no branch {target}", "Name another with --into.")

    def local_tip(self) -> str | None:
        return self.workspace.repo.branch_tip(self.route.target)

    def last_fetched(self) -> str | None:
        remote = self.route.remote or self.workspace.trunk.remote
        return self.workspace.repo.ref_tip(refs.tracking_ref(remote, self.route.target)) if remote else None

    def pin(self, commit: str) -> None:
        """Protect a commit that is on no branch yet from `git gc`."""
        refs.update_ref(self.workspace.repo, "refs/foremerge/landing", commit, self.lock)

    def advance(self, old: str, new: str) -> Failure | None:
        """Move the branch if it is still at `old`. Confirm with `tip`: a push can time out and still arrive."""
        if self.route.remote:
            step = f"push {self.route}"
            self.workspace.progress.step(step, "running")
            error = self.remote.push(self.route.target, old, new)
            self.workspace.progress.step(step, "failed" if error else "done", "rejected" if error else new[:8])
            return Failure("push-rejected", f"The push to {self.route} failed: {error}") if error else None
        expected = old if self.local_tip() else None  # a clone may have only the remote's branch
        obstacle = fast_forward(self.workspace.repo, self.route.target, expected, new, self.lock)
        return Failure("target-checkout-blocked", *obstacle) if obstacle else None

    def catch_up(self, tip: str) -> str | None:
        """Fast-forward the local branch to the remote's `tip` if that is safe. Otherwise return the reason."""
        repo, name = self.workspace.repo, self.route.target
        local = self.local_tip() if self.route.remote else None
        if local is None or repo.is_ancestor(tip, local):
            return None
        if not repo.is_ancestor(local, tip):
            return f"The local {name} was left as it is: it has commits that {self.route} lacks."
        obstacle = fast_forward(repo, name, local, tip, self.lock)
        return f"The local {name} is still behind. {obstacle.message}" if obstacle else None

    @property
    def remote(self) -> remotes.Remote:
        assert self.route.remote
        repo, settings, progress = self.workspace.repo, self.workspace.settings, self.workspace.progress
        return remotes.Remote(repo, self.route.remote, settings.remote_timeout_seconds, progress.checkpoint, self.lock)

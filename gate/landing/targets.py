"""The branch that work lands in, here or on a remote, and the lock under which it is moved."""

import fcntl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from checks.errors import GateError
from checks.locks import locked
from gate.git.branches import fast_forward
from gate.git.refs import tracking_ref, update_ref
from gate.git.remotes import Remote
from gate.landing.outcomes import Failure
from gate.ledger.landings import Route
from gate.workspace import Workspace

_PIN = "refs/foremerge/landing"


@contextmanager
def landing_lock(workspace: Workspace, waiting: Callable[[], None] = lambda: None) -> Iterator[list[int]]:
    """One for the repository. While another holds it, `waiting` is called, and may raise to give up."""
    began = time.monotonic()

    def wait() -> None:
        waiting()
        if time.monotonic() - began > (limit := workspace.settings.landing_wait_seconds):
            message = f"Another landing has held the lock for more than {limit:g}s"
            raise GateError("LOCK_TIMEOUT", message, "Try again once it has ended.")
        workspace.progress.waiting("queue", "another landing")

    try:
        with locked(workspace.locks / "landing", wait) as lock:
            try:
                yield [lock]
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)  # a hook may have left a daemon with a copy of it
    finally:
        workspace.forget_trunk()  # whoever held the lock may have moved or fetched it


class Target(NamedTuple):
    workspace: Workspace
    route: Route
    locks: Sequence[int] = ()

    def tip(self) -> str | None:
        """Where the branch is now, by a fetch if it is a remote's. None where there is no such branch."""
        if self.route.remote is None:
            return self.local_tip() or self.last_fetched()
        self.workspace.progress.step(f"fetch {self.route}", "running")
        tip = self._remote.fetch(self.route.target)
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
        return self.workspace.repo.resolve(tracking_ref(remote, self.route.target)) if remote else None

    def pin(self, commit: str) -> None:
        """Keep a candidate that is on no branch yet from `git gc`."""
        update_ref(self.workspace.repo, _PIN, commit, self.locks)

    def advance(self, old: str, new: str) -> Failure | None:
        """Compare and swap. Only a new look at `tip` says what came of it: a push can time out and yet arrive."""
        if self.route.remote:
            step = f"push {self.route}"
            self.workspace.progress.step(step, "running")
            complaint = self._remote.push(self.route.target, old, new)
            self.workspace.progress.step(step, *(("failed", "rejected") if complaint else ("done", new[:8])))
            return Failure("push-rejected", f"The push to {self.route} failed: {complaint}") if complaint else None
        obstacle = fast_forward(self.workspace.repo, self.route.target, self.local_tip() and old, new, self.locks)
        return Failure("target-checkout-blocked", *obstacle) if obstacle else None

    def catch_up(self, tip: str) -> str | None:
        """Bring the local branch up to the remote's `tip` where that is safe. Otherwise, returns a note on why not."""
        repo, name, local = self.workspace.repo, self.route.target, self.local_tip()
        if not self.route.remote or local is None or repo.is_ancestor(tip, local):
            return None
        if not repo.is_ancestor(local, tip):
            return f"The local {name} was left as it is: it has commits that {self.route} lacks."
        obstacle = fast_forward(repo, name, local, tip, self.locks)
        return f"The local {name} is still behind. {obstacle.message}" if obstacle else None

    @property
    def _remote(self) -> Remote:
        assert self.route.remote
        repo, settings, progress = self.workspace.repo, self.workspace.settings, self.workspace.progress
        return Remote(repo, self.route.remote, settings.remote_timeout_seconds, progress.checkpoint, self.locks)

"""Fetches and pushes one branch. Neither may prompt or hang, because other landings wait for them."""

import re
import shlex
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from checks.errors import GateError
from checks.run.process import Request, run, tail
from gate.git.command import GIT, Git, git_environment
from gate.git.refs import tracking_ref
from gate.git.repository import Repository

_FETCH_ATTEMPTS = 4
_BUSY_REF = re.compile(r"cannot lock ref|unable to update local ref")
_WANTS_CREDENTIALS = re.compile(r"terminal prompts disabled|Authentication failed|Permission denied \(|Host key")
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}


class Remote(NamedTuple):
    repo: Repository
    name: str
    timeout_seconds: float
    waiting: Callable[[], None]
    """Called while Git runs. It may raise to stop it."""
    lock: int | None = None
    """Held until Git exits, so that no other process checks for a push that is still in progress."""

    def fetch(self, branch: str) -> str | None:
        """Fetch the branch and return its tip, or None if the remote has no such branch."""
        if self.name not in Git(self.repo.root, "remote").text().splitlines():
            raise GateError("NOT_FOUND", f"This clone has no remote named {self.name}", "Add it with `git remote add`.")
        # A bare or single-branch clone has no refspec that would bring the branch.
        ref = tracking_ref(self.name, branch)
        only_that = ("--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
        for attempt in range(_FETCH_ATTEMPTS):
            time.sleep(0.1 * attempt)
            error = self._run("fetch", "-q", *only_that, "--", self.name, f"+refs/heads/{branch}:{ref}")
            if error is None:
                return self.repo.resolve(ref)
            if "couldn't find remote ref" in error:
                return None
            if not _BUSY_REF.search(error):  # as when an agent or an editor fetches at the same moment
                break
        raise GateError("REMOTE_ERROR", f"Could not fetch {branch} from {self.name}: {error}")

    def push(self, branch: str, old: str, new: str) -> str | None:
        """Fast-forward the branch if it is still at `old`. Return Git's error message, or None.

        A plain push would put back commits that were dropped from the remote. A lease alone would allow a rewind.
        """
        assert self.repo.is_ancestor(old, new)
        return self.replace(branch, old, new)

    def replace(self, branch: str, old: str | None, new: str) -> str | None:
        """Set the branch to `new` if it is still at `old`, or absent if that is None. Return Git's error, or None."""
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{old or ''}"
        return self._run("push", "-q", "--no-follow-tags", lease, "--", self.name, f"{new}:{ref}")

    def _run(self, *args: str) -> str | None:
        """Return Git's error message, or None. Git gets no terminal, so ssh cannot ask for a passphrase."""
        with tempfile.TemporaryDirectory(prefix="foremerge-") as folder:
            log, env = Path(folder, "log"), git_environment() | _NO_PROMPTS
            request = Request([*GIT, *args], self.repo.root, env, log, self.timeout_seconds, spare_daemons=True)
            outcome = run(request, self.waiting, () if self.lock is None else [self.lock])
            if outcome.passed:
                return None
            if outcome.ending == "timeout":
                return f"no answer in {self.timeout_seconds:g}s. FOREMERGE_REMOTE_TIMEOUT_SECONDS sets the limit."
            message = outcome.error or "\n".join(line.rstrip() for line in tail(log).splitlines() if line.strip())
        if _WANTS_CREDENTIALS.search(message):
            command = shlex.join(["git", args[0], self.name])
            message += f"\nThe gate never prompts. Set up a credential helper or ssh-agent for `{command}`."
        return message.removeprefix("fatal: ") or f"git {args[0]} was stopped"

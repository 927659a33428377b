"""Runs each long operation on its own thread, which calls can wait for, leave and join again."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass, is_dataclass
from typing import Literal

from checks.errors import GateError
from gate.accept.by_changeset import Validation
from gate.ledger.events import has_event_after, last_seq
from gate.progress import Interrupted, Progress, State
from gate.service.requests import Long, Request
from gate.verify.state_digest import state_digest
from gate.verify.verdicts import Verification
from gate.workspace import Workspace

Opener = Callable[[Request, Progress], AbstractContextManager[Workspace]]

_POLL_SECONDS = 0.05
_KEEP_FINISHED_SECONDS = 900
_VERDICTS = ("CHECK_FAILED", "UNVERIFIED")


@dataclass
class Running:
    status: Literal["running"]
    elapsed_seconds: int
    steps: dict[str, str]
    next: str = "There is no result yet. Make the same call again, which waits for this same run."


class Caller(Progress):
    """The client waiting for one call. A server overrides `step`, and calls `leave` when the client disconnects."""

    def __init__(self, default_wait: float = float("inf")) -> None:
        self.default_wait = default_wait
        self.cancelled = False
        self._gone = False

    def leave(self, *, cancel: bool) -> None:
        """Stop waiting. Without `cancel`, the run continues, and the next call can join it."""
        self.cancelled = cancel
        self._gone = True

    def checkpoint(self) -> None:
        if self._gone:
            raise Interrupted


class _Run(Progress):
    def __init__(self, request: Long, commit: str | None, *, tolerates_edits: bool) -> None:
        self.request, self.commit = request, commit
        self.tolerates_edits = tolerates_edits or request.changes_worktree
        """Whether the result is also valid for the worktree as the run left it."""
        self.result: Future[object] = Future()
        self.steps: dict[str, tuple[State, str]] = {}
        self.waiters = 0
        self.shared = False
        """Whether a call other than the one that started it may get its result."""
        self.stopped = False
        self.began = time.monotonic()
        self.ended = float("inf")
        self._before: str | None = None
        self._after: str | None = None
        self._last_event: int | None = None

    def step(self, name: str, state: State, detail: str = "") -> None:
        self.steps = self.steps | {name: (state, detail)}  # a new dict, since other threads read it

    def checkpoint(self) -> None:
        if self.stopped:
            raise Interrupted

    def work(self, open_workspace: Opener) -> None:
        try:
            with open_workspace(self.request, self) as workspace:
                checked = self.request.checked_worktree(workspace)
                self._before = state_digest(checked) if checked else None
                try:
                    result = self.request.run(workspace)
                    self._last_event = last_seq(workspace.ledger)
                finally:
                    self._after = state_digest(checked) if checked and self.shared and not self.stopped else None
            self.result.set_result(result)
        except BaseException as error:
            self.result.set_exception(error)
        self.ended = time.monotonic()

    @property
    def saw_edits(self) -> bool:
        """Whether the worktree changed during the run. The verification also detects an edit that was undone."""
        outcome: object = self.result.exception() or self.result.result()
        if isinstance(outcome, GateError):
            outcome = outcome.details.get("verification")
        verification = outcome.verification if isinstance(outcome, Validation) else outcome
        is_void = isinstance(verification, Verification) and "changed-during-run" in verification.reasons
        return is_void or self._after not in (None, self._before)

    @property
    def is_worth_joining(self) -> bool:
        """Whether a call may join. An error that is not a verdict, such as a conflict, may no longer apply."""
        error = self.result.exception() if self.result.done() else None
        return not self.stopped and (error is None or (isinstance(error, GateError) and error.code in _VERDICTS))

    def is_valid_for(self, checked: Workspace | None) -> bool:
        if checked is None or self._before is None:
            return True
        if self._last_event is not None:
            changesets = list(_changeset_ids(self.result.result()))
            if has_event_after(checked.ledger, self._last_event, changesets):  # such as a discard
                return False
        if not self.saw_edits:
            return state_digest(checked) == self._before
        return self.tolerates_edits and state_digest(checked) == self._after and _commit_of(checked) == self.commit


class Runs:
    def __init__(self, open_workspace: Opener) -> None:
        self._open_workspace = open_workspace
        self._lock = threading.Lock()
        self._joinable: dict[object, _Run] = {}
        self._live: list[_Run] = []
        self._closed = False

    def run_or_join(self, request: Long, workspace: Workspace | None, caller: Caller) -> object:
        """Return the operation's result, or `Running` when the wait is over. `workspace` is the worktree to check.

        Another call's run is reused only if the worktree is unchanged since it started. A check that edits the worktree
        would then rerun forever, so the second run tolerates edits, and its verdict says `changed-during-run`.
        """
        deadline = time.monotonic() + (caller.default_wait if request.wait_seconds is None else request.wait_seconds)
        key = type(request), workspace and workspace.repo.root, repr(request.keywords())
        tolerates_edits = False
        while True:
            run, is_own = self._join(key, _Run(request, _commit_of(workspace), tolerates_edits=tolerates_edits))
            if not self._wait(run, caller, deadline):
                steps = {
                    name: f"{state} ({detail})" if detail else state for name, (state, detail) in run.steps.items()
                }
                return Running("running", round(time.monotonic() - run.began), steps)
            with self._lock:
                if self._joinable.get(key) is run:
                    del self._joinable[key]
            if is_own or run.is_valid_for(workspace):
                return run.result.result()
            tolerates_edits = run.saw_edits

    @property
    def busy(self) -> bool:
        return not all(run.result.done() for run in self._live)

    def close(self) -> None:
        """Stop every run, and wait until its checks are gone and its record is written."""
        with self._lock:
            self._closed = True
            for run in self._live:
                run.stopped = True
        wait([run.result for run in self._live])

    def _join(self, key: object, new: _Run) -> tuple[_Run, bool]:
        """Return the run to wait for, and whether it is `new`."""
        with self._lock:
            if self._closed:
                raise Interrupted
            oldest = time.monotonic() - _KEEP_FINISHED_SECONDS
            self._joinable = {key: run for key, run in self._joinable.items() if run.ended > oldest}
            if run := self._joinable.get(key):
                if run.commit == new.commit and run.is_worth_joining:
                    run.waiters += 1
                    run.shared = True
                    return run, False
                run.stopped |= not (run.waiters or run.request.outlives_its_commit)
            threading.Thread(target=new.work, args=[self._open_workspace]).start()
            self._live = [*(run for run in self._live if not run.result.done()), new]
            self._joinable[key] = new
            new.waiters = 1
            return new, True

    def _wait(self, run: _Run, caller: Caller, deadline: float) -> bool:
        """Forward the run's steps to the caller. Return whether it ended before the deadline."""
        told: dict[str, tuple[State, str]] = {}
        try:
            while True:
                ended = bool(wait([run.result], min(_POLL_SECONDS, max(deadline - time.monotonic(), 0))).done)
                caller.checkpoint()
                for name, report in run.steps.items():
                    if told.get(name) != report:
                        told[name] = report
                        caller.step(name, *report)
                if ended or time.monotonic() >= deadline:
                    return ended
        finally:
            with self._lock:
                run.waiters -= 1
                run.shared = True
                run.stopped |= caller.cancelled and not run.waiters


def _commit_of(workspace: Workspace | None) -> str | None:
    return workspace.repo.resolve("HEAD") if workspace else None


def _changeset_ids(value: object) -> Iterator[str]:
    """Yield the id of each changeset that a result is, or refers to."""
    if isinstance(value, list):
        for item in value:
            yield from _changeset_ids(item)
    elif is_dataclass(value):
        for name, item in vars(value).items():
            if name in ("id", "changeset_id") and str(item).startswith("chg_"):
                yield item
            yield from _changeset_ids(item)

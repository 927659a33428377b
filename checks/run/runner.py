"""Runs checks in parallel, in `after` order, limited by slots and named locks that all worktrees share."""

import contextlib
import os
import select
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, Self

from checks.cache import digest
from checks.config.registry import Check
from checks.errors import GateError
from checks.locks import POLL_SECONDS, try_lock
from checks.run.process import Outcome, Request, Supervised


class Job(NamedTuple):
    check: Check
    prepare: Callable[[], Request]
    """Called when the job starts."""
    priority: float
    """Higher starts sooner."""


class Runner:
    """A job queue that the caller drives by polling. Leaving the `with` block stops every job."""

    def __init__(self, locks: Path, slots: int, report: Callable[[str, str | None], None]) -> None:
        """`report` is called with a check's name and what it waits for, or with None when it starts."""
        self._locks = locks
        self._slots = slots
        self._no_slot = f"a free slot (jobs = {slots})"
        self._report = report
        self._queue: list[Job] = []
        self._running: dict[Supervised, str] = {}
        self._passed: dict[str, bool] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def busy(self) -> bool:
        return bool(self._queue or self._running)

    @property
    def has_spare_slot(self) -> bool:
        """Whether every job has started, and they use fewer than all the slots."""
        return not self._queue and 0 < len(self._running) < self._slots

    def add(self, jobs: Iterable[Job]) -> None:
        """Queue jobs. Every check that a job runs `after` must be added too."""
        self._queue = sorted([*self._queue, *jobs], key=lambda job: -job.priority)

    def poll(self) -> list[tuple[str, Outcome | None]]:
        """Start ready jobs, wait briefly, and return the ended ones. None means skipped: a predecessor did not pass."""
        ended: list[tuple[str, Outcome | None]] = []
        slots_left = True
        for job in list(self._queue):
            name, after = job.check.name, job.check.after
            if any(self._passed.get(earlier) is False for earlier in after):
                self._queue.remove(job)
                self._passed[name] = False
                ended.append((name, None))
            elif unfinished := [earlier for earlier in after if earlier not in self._passed]:
                self._report(name, ", ".join(unfinished))
            else:
                waiting_for = self._start(job) if slots_left else self._no_slot
                slots_left = waiting_for != self._no_slot
                self._report(name, waiting_for)
        for process in self._running:
            process.resume_if_overdue()
        for process in select.select(list(self._running), [], [], 0 if ended else POLL_SECONDS)[0]:
            name = self._running.pop(process)
            ended.append((name, process.outcome()))
        return ended

    def finish(self, name: str, *, passed: bool) -> None:
        """Give the result of a job that `poll` returned. Until then, the jobs that come after it wait."""
        self._passed[name] = passed

    def stop(self) -> None:
        self._queue.clear()
        for process in self._running:
            process.stop()
        while self._running:
            with contextlib.suppress(GateError):
                self._running.popitem()[0].outcome()

    def _start(self, job: Job) -> str | None:
        """Start the job, or return what it waits for. It takes all of its locks or none, to avoid deadlock."""
        with contextlib.ExitStack() as taken:
            held = []
            wanted = [(f"the lock {name}", [f"exclusive-{digest(name)}"]) for name in set(job.check.exclusive)]
            wanted.append((self._no_slot, [f"slot-{number}" for number in range(self._slots)]))
            for waiting_for, files in wanted:
                attempts = (try_lock(self._locks / file) for file in files)
                lock = next((lock for lock in attempts if lock is not None), None)
                if lock is None:
                    return waiting_for
                taken.callback(os.close, lock)
                held.append(lock)
            process = Supervised(held)
        self._running[process] = job.check.name
        self._queue.remove(job)
        process.start(job.prepare())
        return None

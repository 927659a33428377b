"""Starts a command in the supervisor, and finds, measures and kills all of its processes."""

from __future__ import annotations

import os
import signal
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

    import psutil

    from checks.run.tracer.listener import Tracer

GRACE_SECONDS = 1.0
_PR_SET_CHILD_SUBREAPER = 36


class ProcessTree:
    def __init__(self, argv: list[str], env: dict[str, str], output: int, trace: bool) -> None:
        self.tracer: Tracer | None = None
        self.exit_code: int | None = None
        self.peak_memory = 0
        self._seen: set[psutil.Process] = set()
        self._adopts = sys.platform == "linux"
        if self._adopts:
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        defaults = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGQUIT)
        if trace:
            from checks.run.tracer.launch import start_traced

            if started := start_traced(argv, env, output, defaults):
                self.pid, self.tracer = started
                return
        os.environ["PATH"] = env.get("PATH", os.defpath)  # posix_spawnp searches ours, not the child's
        streams = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, output, 1),
            (os.POSIX_SPAWN_DUP2, output, 2),
        ]
        # A group of its own: `kill 0` in a script's exit trap must not signal the supervisor.
        self.pid = os.posix_spawnp(argv[0], argv, env, file_actions=streams, setpgroup=0, setsigdef=defaults)

    @property
    def _helpers(self) -> list[int]:
        return self.tracer.helpers if self.tracer else []

    def reap(self) -> bool:
        """Collect the children that have ended. Return whether any are left."""
        # The tracer's standby ends just after the last traced process, so it is worth waiting for.
        options = 0 if self.tracer and self.tracer.finished() else os.WNOHANG
        try:
            while (ended := os.waitpid(-1, options))[0]:
                if ended[0] == self.pid:
                    self.exit_code = os.waitstatus_to_exitcode(ended[1])
                    if self.tracer:
                        self.tracer.command_ended()
        except ChildProcessError:
            return False
        return True

    def members(self) -> list[psutil.Process]:
        import psutil

        # Without a subreaper (macOS) an orphan is known only from having been seen before.
        self._seen = {process for process in self._seen if process.is_running()}
        self._seen.update(psutil.Process().children(recursive=True))
        return [process for process in self._seen if process.pid not in self._helpers]

    def sample_memory(self) -> None:
        total = _memory_of_descendants(self._helpers) if self._adopts else self._memory_of_members()
        self.peak_memory = max(self.peak_memory, total)

    def _memory_of_members(self) -> int:
        import psutil

        total = 0
        for process in self.members():
            try:
                total += process.memory_info().rss
            except psutil.Error:
                continue
        return total

    def send(self, number: int) -> None:
        members = self.members() if self.reap() or not self._adopts else []
        for target in (-self.pid, *(process.pid for process in members)):
            try:
                os.kill(target, number)
            except (ProcessLookupError, PermissionError):
                continue

    def kill_all(self) -> None:
        # Bounded, because a process that runs as another user (sudo) cannot be killed.
        deadline = time.monotonic() + GRACE_SECONDS
        self.send(signal.SIGKILL)
        while self.reap() and time.monotonic() < deadline:
            time.sleep(0.002)
            self.send(signal.SIGKILL)


def _memory_of_descendants(skipped: Container[int]) -> int:
    """Add up our descendants' resident memory on Linux. psutil would read every process, and hold up the tracer."""
    pages, pending = 0, [os.getpid()]
    while pending:
        pid = pending.pop()
        try:
            if pid != os.getpid():
                pages += _numbers_in(f"/proc/{pid}/statm")[1]
            for thread in os.listdir(f"/proc/{pid}/task"):
                pending += (each for each in _numbers_in(f"/proc/{pid}/task/{thread}/children") if each not in skipped)
        except OSError:  # it has just ended
            continue
    return pages * os.sysconf("SC_PAGE_SIZE")


def _numbers_in(path: str) -> list[int]:
    with open(path, "rb", buffering=0) as file:
        return list(map(int, file.read().split()))

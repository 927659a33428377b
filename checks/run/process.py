"""Starts one command under a supervisor and reports what happened. Failing to start is an outcome too."""

import contextlib
import marshal
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple

from checks.errors import GateError
from checks.run.trace import Connection, Trace, tracing_available
from checks.text import printable

TAIL_BYTES = 16 * 1024
_WAIT_SECONDS = 0.1
# The command line omits our name, so that the supervisor survives `pkill -9 -f foremerge` and can clean up.
# `_exit` does not wait for the tracer's thread.
_START_SUPERVISOR = (
    "import os, sys; sys.path.append(os.getcwd()); from checks.run import supervisor; supervisor.main(); os._exit(0)"
)


class Request(NamedTuple):
    argv: list[str]
    cwd: Path
    env: dict[str, str]
    log: Path
    timeout_seconds: float
    spare_daemons: bool = False
    """If the command ends by itself, leave what it started in the background, such as a shared SSH connection."""
    trace: bool = False
    """Record what the command uses, if this machine can."""
    secrets: Sequence[bytes] = ()
    """Masked before the output is written to the log. Credentials inside URLs always are."""


class Outcome(NamedTuple):
    ending: Literal["exited", "timeout", "interrupted", "not-started"]
    exit_code: int | None = None
    """Negative if a signal ended the command."""
    duration_ms: int = 0
    cpu_ms: int = 0
    peak_memory_bytes: int = 0
    error: str | None = None
    """Why it did not start."""
    trace: Trace | None = None
    """None if the command ran untraced."""

    @property
    def passed(self) -> bool:
        return self.ending == "exited" and self.exit_code == 0


class Supervised:
    """A supervisor and its command. It is readable, for `select`, once they have ended."""

    def __init__(self, locks: Sequence[int] = ()) -> None:
        """The supervisor shares `locks`, so they stay held until the last process is gone, even if the caller dies."""
        self._locks, self._deadline = list(locks), float("inf")
        self._process = subprocess.Popen(
            [os.path.realpath(sys.executable), "-I", "-S", "-c", _START_SUPERVISOR],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pass_fds=locks,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._report = self._process.stdin, self._process.stdout

    def start(self, request: Request) -> None:
        """Run the command. The supervisor takes some milliseconds to be ready, in which `request` can be made."""
        request.log.parent.mkdir(parents=True, exist_ok=True)
        psutil = find_spec("psutil")
        libraries = [str(Path(psutil.origin).parents[1])] if psutil and psutil.origin else []
        argv, cwd, env, log, timeout, spare, trace, secrets = request
        trace = trace and tracing_available()
        folder, file = os.path.abspath(cwd), os.path.abspath(log)
        fields = argv, folder, env, file, timeout, spare, trace, list(secrets), self._locks, libraries
        self._requests.write(marshal.dumps(fields))
        self._requests.flush()
        self._deadline = time.monotonic() + timeout

    def fileno(self) -> int:
        return self._report.fileno()

    def stop(self) -> None:
        """Ask the supervisor to end the command. Call `outcome` to wait for it."""
        self._requests.close()

    def resume_if_overdue(self) -> None:
        """Let a suspended supervisor enforce the timeout. Call this repeatedly while waiting for the command."""
        if self._requests.closed or time.monotonic() > self._deadline:
            self._process.send_signal(signal.SIGCONT)

    def outcome(self) -> Outcome:
        while not select.select([self], [], [], _WAIT_SECONDS)[0]:
            self.resume_if_overdue()
        with self._report:
            report = self._report.read()
        self.stop()
        if not report:  # the supervisor itself was killed, so kill what is left in its session
            import psutil

            for pid in psutil.pids():
                with contextlib.suppress(OSError):
                    if os.getsid(pid) == self._process.pid:
                        os.kill(pid, signal.SIGKILL)
        self._process.wait()
        fields: dict[str, Any] = marshal.loads(report) if report else {"ending": "interrupted"}
        if fields["ending"] == "log-error":
            raise GateError("IO_ERROR", f"Could not write the log {fields['error']}")
        if "trace" in fields:
            fields["trace"] = _decode_trace(**fields["trace"])
        return Outcome(**fields)


def _decode_trace(paths: dict[bytes, int], versions: dict[bytes, int], connections: list[Any], **state: bool) -> Trace:
    servers = [
        Connection(os.fsdecode(address), port, name and os.fsdecode(name), pid, [os.fsdecode(each) for each in files])
        for address, port, name, pid, files in connections
    ]
    names = {path: os.fsdecode(path) for path in paths}
    first_seen = {name: versions[path] for path, name in names.items() if path in versions}
    return Trace(dict(zip(names.values(), paths.values(), strict=True)), servers, versions=first_seen, **state)


def run(request: Request, waiting: Callable[[], None] = lambda: None, locks: Sequence[int] = ()) -> Outcome:
    """Run one command to its end. `waiting` is called meanwhile, and may raise to stop it."""
    process = Supervised(locks)
    try:
        process.start(request)
        while not select.select([process], [], [], _WAIT_SECONDS)[0]:
            process.resume_if_overdue()
            waiting()
    except BaseException:
        process.stop()
        with contextlib.suppress(GateError):
            process.outcome()
        raise
    return process.outcome()


def tail(log: Path, size: int = TAIL_BYTES) -> str:
    """Return the end of a log, safe to display. A line that a progress bar rewrote keeps its last version."""
    with log.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
        lines = file.read().decode(errors="replace").split("\n")
    return printable("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines))[-size:]

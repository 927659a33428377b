"""Runs one command for the runner, and ensures that none of its processes outlives it.

A process group is too weak: `setsid` leaves it, and nobody is left to signal it when the runner gets SIGKILL. So this
runs in its own session. It adopts orphans and holds the locks that it inherits. It kills every process when the command
ends, when the timeout expires, or when its stdin closes, which means that the runner stopped or died.

It starts once for each check, so it imports very little. The request comes marshalled on stdin and the report
leaves marshalled on stdout; `checks.run.process` is the other end.
"""

from __future__ import annotations

import marshal
import os
import resource
import select
import signal
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import psutil

    from checks.run.tracer.listener import Tracer

LOG_HEAD_BYTES = 1 << 20
LOG_TAIL_BYTES = 1 << 20
GRACE_SECONDS = 1.0
SAMPLE_SECONDS = 0.5
_SMALL_OUTPUT_BYTES = 1024
_GATHER_SECONDS = 0.02
_PR_SET_CHILD_SUBREAPER = 36


class CappedLog:
    """A size-limited log without secrets. The start is written immediately, and the end is buffered until `close`."""

    def __init__(self, path: str, secrets: list[bytes]) -> None:
        from checks.run.masking import MaskedStream

        self._masking = MaskedStream(secrets)
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        self._size = 0
        self._tail = bytearray()

    def write(self, data: bytes) -> None:
        self._store(self._masking.feed(data))

    def _store(self, data: bytes) -> None:
        room = max(LOG_HEAD_BYTES - self._size, 0)
        self._size += len(data)
        if room:
            os.write(self._file, data[:room])
        self._tail += data[room:]
        if len(self._tail) > 2 * LOG_TAIL_BYTES:
            del self._tail[:-LOG_TAIL_BYTES]

    def close(self) -> None:
        self._store(self._masking.finish())
        if (dropped := self._size - LOG_HEAD_BYTES - LOG_TAIL_BYTES) > 0:
            os.write(self._file, b"\n[foremerge: %d bytes of output left out]\n" % dropped)
        os.write(self._file, self._tail[-LOG_TAIL_BYTES:])
        os.close(self._file)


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
        helpers = self.tracer.helpers if self.tracer else []
        return [process for process in self._seen if process.pid not in helpers]

    def sample_memory(self) -> None:
        import psutil

        total = 0
        for process in self.members():
            try:
                total += process.memory_info().rss
            except psutil.Error:
                continue
        self.peak_memory = max(self.peak_memory, total)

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


def watch(processes: ProcessTree, output: int, signals: int, log: CappedLog, timeout: float) -> str:
    """Copy output until the command ends, and return why it ended: `exited`, `timeout` or `interrupted`."""
    ending = "exited"
    sources = [0, output, signals]
    deadline = time.monotonic() + timeout
    next_sample = time.monotonic() + SAMPLE_SECONDS
    while processes.reap() and processes.exit_code is None:
        ready = select.select(sources, [], [], max(min(deadline, next_sample) - time.monotonic(), 0))[0]
        if output in ready:
            if data := os.read(output, 1 << 16):
                log.write(data)
            else:
                sources.remove(output)
            # Waking for each dot of a test runner would slow both it and the tracer's thread.
            if 0 < len(data) < _SMALL_OUTPUT_BYTES:
                select.select([signals], [], [], _GATHER_SECONDS)
        stopped = 0 in ready or (signals in ready and set(os.read(signals, 1 << 16)) != {signal.SIGCHLD})
        now = time.monotonic()
        if stopped or now >= deadline:
            if ending != "exited":
                break
            ending = "interrupted" if stopped else "timeout"
            deadline = now + GRACE_SECONDS
            sources.remove(0)
            processes.send(signal.SIGTERM)
        elif now >= next_sample:
            processes.sample_memory()
            next_sample = time.monotonic() + SAMPLE_SECONDS
    return ending


def supervise(
    argv: list[str], cwd: str, env: dict[str, str], log: CappedLog, timeout: float, spare_daemons: bool, trace: bool
) -> dict[str, object]:
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    output, output_end = os.pipe()
    started = time.monotonic()
    try:
        os.chdir(cwd)
        processes = ProcessTree(argv, env, output_end, trace)
    except OSError as error:
        return {"ending": "not-started", "error": f"{error.filename or argv[0]}: {error.strerror}"}
    os.close(output_end)
    ending = None
    try:
        ending = watch(processes, output, signals, log, timeout)
        elapsed = time.monotonic() - started
    finally:
        if not (spare_daemons and ending == "exited"):
            processes.kill_all()
    deadline = time.monotonic() + GRACE_SECONDS  # a spared daemon may never stop writing
    while select.select([output], [], [], 0)[0] and (data := os.read(output, 1 << 16)):
        log.write(data)
        if spare_daemons and time.monotonic() > deadline:
            break
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    report: dict[str, object] = {
        "ending": ending,
        "exit_code": processes.exit_code,
        "duration_ms": round(elapsed * 1000),
        "cpu_ms": round((usage.ru_utime + usage.ru_stime) * 1000),
        "peak_memory_bytes": max(processes.peak_memory, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)),
    }
    if processes.tracer:
        report["trace"] = processes.tracer.report()
    return report


def main() -> None:
    try:
        request = marshal.load(sys.stdin.buffer)
    except EOFError:
        return
    argv, cwd, env, log_path, timeout, spare_daemons, trace, secrets, locks, libraries = request
    sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))
    sys.path += libraries
    for lock in locks:
        os.set_inheritable(lock, False)
    try:
        log = CappedLog(log_path, secrets)
        report = supervise(argv, cwd, env, log, timeout, spare_daemons, trace)
        log.close()
    except OSError as error:
        report = {"ending": "log-error", "error": f"{log_path}: {error.strerror}"}
    try:
        sys.stdout.buffer.write(marshal.dumps(report))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        return


if __name__ == "__main__":
    main()
    os._exit(0)  # the tracer's thread may still be running

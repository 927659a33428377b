"""Runs one command for the runner, and ensures that none of its processes outlives it.

A process group is too weak: `setsid` leaves it, and nobody is left to signal it when the runner gets SIGKILL. So this
runs in its own session. It adopts orphans and holds the locks that it inherits. It kills every process when the command
ends, when the timeout expires, or when its stdin closes, which means that the runner stopped or died.

It starts once for each check, so it imports very little. The request comes marshalled on stdin and the report
leaves marshalled on stdout; `checks.run.process` is the other end.
"""

import marshal
import os
import resource
import select
import signal
import sys
import time

from checks.run.capped_log import CappedLog
from checks.run.process_tree import GRACE_SECONDS, ProcessTree

SAMPLE_SECONDS = 0.5
_SMALL_OUTPUT_BYTES = 1024
_GATHER_SECONDS = 0.02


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

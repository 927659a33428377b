"""Runs Git in an explicit folder, without a calling hook's variables, and reports failures as `GateError`."""

import contextlib
import io
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Container, Mapping
from pathlib import Path
from typing import IO

from checks.errors import GateError
from checks.run.environment import GIT_REPOSITORY_VARIABLES
from checks.run.masking import masked

# Keep configuration that the user gave through the environment, such as safe.directory in CI.
_DROPPED = GIT_REPOSITORY_VARIABLES - {"GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"} | {
    f"GIT_{style}_PATHSPECS" for style in ("GLOB", "NOGLOB", "ICASE", "LITERAL")
}
ANY_EXIT = range(-64, 256)
GIT = ("git", "--no-optional-locks", "--no-replace-objects", "-c", "core.fsmonitor=false")
TIMEOUT_SECONDS = 1800
# Keeps the lock that is its stdin until the command exits, and does not pass it on.
_LOCK_HOLDER = ("/bin/sh", "-c", '"$@" </dev/null; exit $?', "sh")


def git_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _DROPPED} | {"LANGUAGE": "en"}


class Git:
    """A Git command that starts immediately. Start several before reading any to run them in parallel."""

    def __init__(
        self,
        cwd: Path,
        *args: str,
        stdin: bytes | None = None,
        env: Mapping[str, str] | None = None,
        ok: Container[int] = (0,),
        finish_under: int | None = None,
    ) -> None:
        """Start the command. An exit code outside `ok` raises when the result is read.

        `finish_under` is a lock, for a write without `stdin` that must complete. It stays held until Git exits, even
        if our process group is killed. Git does not inherit it, because a hook's background job would keep it.
        """
        self._args, self._ok = args, ok
        self._stdout, self._stderr = io.BytesIO(), b""
        self._finished = self._timed_out = False
        # Not a pipe: hooks write here, and a job that one leaves in the background would keep a pipe open.
        self._errors = _unnamed_file()
        try:
            with contextlib.ExitStack() as opened:
                source = subprocess.DEVNULL if stdin is None else opened.enter_context(_unnamed_file(stdin))
                self._process = subprocess.Popen(
                    [*(() if finish_under is None else _LOCK_HOLDER), *GIT, *args],
                    cwd=cwd,
                    env={**git_environment(), **(env or {})},
                    stdin=source if finish_under is None else finish_under,
                    stdout=subprocess.PIPE,
                    stderr=self._errors,
                    start_new_session=finish_under is not None,
                )
        except OSError as error:
            self._errors.close()
            if error.filename == "git":
                raise GateError("GIT_ERROR", "git is not on PATH", "Install Git 2.38 or newer.") from None
            raise GateError("IO_ERROR", f"Cannot run git in {cwd}: {error.strerror}") from None

    def wait(self) -> int:
        """Wait for Git to exit and return its exit code."""
        if not self._finished:
            self._read_output()
            self._process.wait()
            with self._errors as errors:
                self._stderr = os.pread(errors.fileno(), os.fstat(errors.fileno()).st_size, 0)
            self._finished = True
        if (code := self._process.returncode) not in self._ok or self._timed_out:
            verb = next(word for word in self._args if not word.startswith("-") and "=" not in word)
            if self._timed_out:
                message = f"git {verb} was stopped after {TIMEOUT_SECONDS:g}s"
                raise GateError("GIT_ERROR", message, "Look for a Git hook or filter that does not end.")
            reason = os.fsdecode(self._stderr).strip().removeprefix("fatal: ") or f"exit code {code}, and no message"
            raise GateError("GIT_ERROR", f"git {verb} failed: {masked(reason)}", exit_code=code)
        return code

    def _read_output(self) -> None:
        """Read stdout to its end. `communicate(timeout=)` would poll for the exit, which is slower."""
        pipe = self._process.stdout
        assert pipe
        deadline, readable = time.monotonic() + TIMEOUT_SECONDS, select.poll()
        readable.register(pipe, select.POLLIN)
        while True:
            left = deadline - time.monotonic()
            if not self._timed_out and (left <= 0 or not readable.poll(left * 1000)):
                self._stop()
            if not self._stdout.write(os.read(pipe.fileno(), 1 << 16)):
                pipe.close()
                return

    def _stop(self) -> None:
        """End Git and its hooks. SIGTERM lets Git remove its lock files, and SIGCONT wakes a suspended process."""
        import psutil

        self._timed_out = True
        with contextlib.suppress(psutil.Error):
            first = psutil.Process(self._process.pid)
            for process in [first, *first.children(recursive=True)]:
                with contextlib.suppress(psutil.Error):
                    process.terminate()
                    process.send_signal(signal.SIGCONT)

    def output(self) -> bytes:
        self.wait()
        return self._stdout.getvalue()

    def stderr(self) -> str:
        self.wait()
        return os.fsdecode(self._stderr).strip()

    def text(self) -> str:
        return os.fsdecode(self.output()).removesuffix("\n")

    def fields(self) -> list[str]:
        """Return the NUL-separated fields of a `-z` command."""
        return os.fsdecode(self.output()).split("\0")[:-1]


def _unnamed_file(content: bytes = b"") -> IO[bytes]:
    file: IO[bytes]
    if sys.platform == "linux":  # needs no writable folder, and no slow import
        file = open(os.memfd_create("git"), "r+b")  # noqa: SIM115
    else:
        import tempfile

        file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(content)
    file.seek(0)
    return file


def git_version() -> str:
    return Git(Path("/"), "version").text().split()[2]

"""Runs Git in an explicit folder, without a calling hook's variables, and reports failures as `GateError`."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Container, Mapping, Sequence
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
# Keeps the descriptors in its first argument until the command exits, and passes none of them on.
# Importing `subprocess` would triple its start-up time.
_LOCK_HOLDER = f"""
import os, sys
for lock in sys.argv[1].split():
    os.set_inheritable(int(lock), False)
pid = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, setsigdef=[{signal.SIGPIPE}, {signal.SIGXFSZ}])
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
"""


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
        finish_under: Sequence[int] = (),
    ) -> None:
        """Start the command. An exit code outside `ok` raises when the result is read.

        `finish_under` lists locks for a write that must complete. They stay held until Git exits, even if our
        process group is killed. Git does not inherit them, because a hook's background job would keep them.
        """
        self._args, self._stdin, self._ok = args, stdin, ok
        self._stdout = self._stderr = b""
        self._finished = self._timed_out = False
        # Not a pipe: hooks write here, and a job that one leaves in the background would keep a pipe open.
        self._errors = _unnamed_file()
        holder = (sys.executable, "-I", "-S", "-c", _LOCK_HOLDER, " ".join(map(str, finish_under)))
        try:
            self._process = subprocess.Popen(
                [*(holder if finish_under else ()), *GIT, *args],
                cwd=cwd,
                env={**git_environment(), **(env or {})},
                stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                pass_fds=finish_under,
                start_new_session=bool(finish_under),
            )
        except OSError as error:
            self._errors.close()
            if error.filename == "git":
                raise GateError("GIT_ERROR", "git is not on PATH", "Install Git 2.38 or newer.") from None
            raise GateError("IO_ERROR", f"Cannot run git in {cwd}: {error.strerror}") from None

    def wait(self) -> int:
        """Wait for Git to exit and return its exit code."""
        if not self._finished:
            timer = threading.Timer(TIMEOUT_SECONDS, self._stop)  # `communicate(timeout=)` polls, which is slower
            timer.daemon = True
            try:
                timer.start()
                self._stdout = self._process.communicate(self._stdin)[0]
            finally:
                timer.cancel()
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
        return self._stdout

    def stderr(self) -> str:
        self.wait()
        return os.fsdecode(self._stderr).strip()

    def text(self) -> str:
        return os.fsdecode(self.output()).removesuffix("\n")

    def fields(self) -> list[str]:
        """Return the NUL-separated fields of a `-z` command."""
        return os.fsdecode(self.output()).split("\0")[:-1]


def _unnamed_file() -> IO[bytes]:
    if sys.platform == "linux":  # needs no writable folder, and no slow import
        return open(os.memfd_create("git-stderr"), "r+b", buffering=0)
    import tempfile

    return tempfile.TemporaryFile()


def git_version() -> str:
    return Git(Path("/"), "version").text().split()[2]

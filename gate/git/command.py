"""Runs Git in an explicit folder, without a calling hook's variables, and reports failures as `GateError`."""

import os
import subprocess
from collections.abc import Container, Mapping, Sequence
from pathlib import Path

from checks.errors import GateError
from checks.run.environment import GIT_REPOSITORY_VARIABLES

# Keep configuration that the user gave through the environment, such as safe.directory in CI.
_DROPPED = GIT_REPOSITORY_VARIABLES - {"GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"} | {
    f"GIT_{style}_PATHSPECS" for style in ("GLOB", "NOGLOB", "ICASE", "LITERAL")
}
ANY_EXIT = range(-64, 256)
GIT = ("git", "--no-optional-locks", "--no-replace-objects", "-c", "core.fsmonitor=false")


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

        `finish_under` lists locks for a write that must complete. Git holds them, even if our process group is killed.
        """
        self._args, self._stdin, self._ok = args, stdin, ok
        self._stdout = self._stderr = b""
        self._finished = False
        try:
            self._process = subprocess.Popen(
                [*GIT, *args],
                cwd=cwd,
                env={**git_environment(), **(env or {})},
                stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=finish_under,
                start_new_session=bool(finish_under),
            )
        except OSError as error:
            if error.filename == "git":
                raise GateError("GIT_ERROR", "git is not on PATH", "Install Git 2.38 or newer.") from None
            raise GateError("IO_ERROR", f"Cannot run git in {cwd}: {error.strerror}") from None

    def wait(self) -> int:
        """Wait for Git to exit and return its exit code."""
        if not self._finished:
            self._stdout, self._stderr = self._process.communicate(self._stdin)
            self._finished = True
        if (code := self._process.returncode) not in self._ok:
            verb = next(word for word in self._args if not word.startswith("-") and "=" not in word)
            reason = os.fsdecode(self._stderr).strip().removeprefix("fatal: ") or f"exit code {code}, and no message"
            raise GateError("GIT_ERROR", f"git {verb} failed: {reason}", exit_code=code)
        return code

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


def git_version() -> str:
    return Git(Path("/"), "version").text().split()[2]

"""The one Git wrapper: an explicit folder, none of a calling hook's variables, and one kind of error."""

import os
import subprocess
from collections.abc import Container, Mapping, Sequence
from pathlib import Path

from checks.errors import GateError
from checks.run.environment import GIT_REPOSITORY_VARIABLES

# Configuration given through the environment (safe.directory in CI) is the user's wish, so it stays.
_DROPPED = GIT_REPOSITORY_VARIABLES - {"GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"} | {
    f"GIT_{style}_PATHSPECS" for style in ("GLOB", "NOGLOB", "ICASE", "LITERAL")
}
ANY_EXIT = range(-64, 256)
GIT = ("git", "--no-optional-locks", "--no-replace-objects", "-c", "core.fsmonitor=false")


def git_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _DROPPED} | {"LANGUAGE": "en"}


class Git:
    """A Git command, started at once. Start several before reading any, and they run side by side."""

    def __init__(
        self,
        cwd: Path,
        *args: str,
        stdin: bytes | None = None,
        env: Mapping[str, str] | None = None,
        ok: Container[int] = (0,),
        finish_under: Sequence[int] = (),
    ) -> None:
        """An exit code outside `ok` raises when the result is read.

        `finish_under` is for a write that must not stop halfway. It runs to its end even if our whole process group
        is killed, and keeps these locks held until then.
        """
        self._args, self._stdin, self._ok = args, stdin, ok
        self._streams: tuple[bytes, bytes] | None = None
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
        """The exit code."""
        self._finish()
        return self._process.returncode

    def output(self) -> bytes:
        return self._finish()[0]

    def stderr(self) -> str:
        return os.fsdecode(self._finish()[1]).strip()

    def text(self) -> str:
        return os.fsdecode(self.output()).removesuffix("\n")

    def fields(self) -> list[str]:
        """The output of a `-z` command."""
        return os.fsdecode(self.output()).split("\0")[:-1]

    def _finish(self) -> tuple[bytes, bytes]:
        if self._streams is None:
            self._streams = self._process.communicate(self._stdin)
        if self._process.returncode not in self._ok:
            verb = next(word for word in self._args if not word.startswith("-") and "=" not in word)
            complaint = os.fsdecode(self._streams[1]).strip().removeprefix("fatal: ")
            complaint = complaint or f"exit code {self._process.returncode}, and no message"
            raise GateError("GIT_ERROR", f"git {verb} failed: {complaint}", exit_code=self._process.returncode)
        return self._streams


def git_version() -> str:
    return Git(Path("/"), "version").text().split()[2]

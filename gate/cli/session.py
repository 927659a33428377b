"""One run of the command line: the global options, the workspace, and the way that answers are given."""

import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from checks.errors import GateError
from gate.cli.console import Console, Styled
from gate.cli.progress import StderrProgress
from gate.documents import failure, success, to_json
from gate.workspace import Workspace

T = TypeVar("T")

OK, FAILED, USAGE, UNVERIFIED, REFUSED, BROKEN = range(6)
_REFUSALS = (
    "BLOCKING_CONFLICT",
    "FORBIDDEN",
    "INVALID_TRANSITION",
    "REFUSED",
    "STALE_CHANGESET",
    "STATE_RACE",
    "TARGET_DIVERGED",
    "UNSATISFIED_DEPENDENCY",
)
_EXIT_CODES = {"CHECK_FAILED": FAILED, "USAGE": USAGE, "UNVERIFIED": UNVERIFIED} | dict.fromkeys(_REFUSALS, REFUSED)


class Session:
    def __init__(self) -> None:
        self.json = False
        self.cwd = Path()
        self.database: Path | None = None
        self.progress = StderrProgress()
        self.exit_code = OK

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.cwd, self.database, self.progress)

    def reply(self, result: T, show: Callable[[Console, T], None], exit_code: int = OK) -> None:
        self.progress.clear()
        self.exit_code = exit_code
        if self.json:
            print(to_json(success(result)), flush=True)
        else:
            show(Console(sys.stdout), result)

    def fail(self, error: GateError, exit_code: int | None = None) -> None:
        self.progress.clear()
        self.exit_code = exit_code or _EXIT_CODES.get(error.code, BROKEN)
        if self.json:
            print(to_json(failure(error)), flush=True)
            return
        if verification := error.details.get("verification"):
            from gate.cli.views.verification import show_evidence

            show_evidence(Console(sys.stdout), verification)
        console = Console(sys.stderr)
        first, _, rest = error.message.partition("\n")
        console.say(Styled("refused:" if self.exit_code in (FAILED, UNVERIFIED, REFUSED) else "error:", "red"), first)
        for text in filter(None, (rest, error.hint)):
            console.quote(text)

    def close(self) -> None:
        self.progress.clear()
        if "workspace" in vars(self):
            self.workspace.__exit__()

"""One run of the command line: the global options, the workspace, and how results and errors are printed."""

import sys
from collections.abc import Callable, Container
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from checks.errors import GateError
from gate.cli.console import Console, Styled
from gate.cli.progress import StderrProgress
from gate.documents import failure, success, to_json
from gate.work.notices import notices_for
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
        self.agent_id: str | None = None
        """The agent whose conflicts and messages follow the reply. None means this worktree's agent."""

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.cwd, self.database, self.progress)

    @property
    def can_ask(self) -> bool:
        return not self.json and sys.stdin.isatty() and sys.stderr.isatty()

    def reply(
        self, result: T, show: Callable[[Console, T], None], exit_code: int = OK, shown: Container[str] = ()
    ) -> None:
        """Print a result. `shown` has the ids of conflicts and messages that `show` prints, so none is repeated."""
        self.progress.clear()
        self.exit_code = exit_code
        if self.json:
            self._print_json(success(result))
        else:
            show(Console(sys.stdout), result)
            self._show_notices(shown)

    def fail(self, error: GateError, exit_code: int | None = None) -> None:
        self.progress.clear()
        self.exit_code = exit_code or _EXIT_CODES.get(error.code, BROKEN)
        if self.json:
            self._print_json(failure(error))
            return
        if verification := error.details.get("verification"):
            from gate.cli.views.verification import show_evidence

            show_evidence(Console(sys.stdout), verification)
        console = Console(sys.stderr)
        first, _, rest = error.message.partition("\n")
        console.say(Styled("refused:" if self.exit_code in (FAILED, UNVERIFIED, REFUSED) else "error:", "red"), first)
        for text in filter(None, (rest, error.hint)):
            console.quote(text)
        self._show_notices(())

    def acting_as(self, agent: str | None) -> str | None:
        """Resolve the value of `--agent` to a full id, and remember it for the notices."""
        if agent is not None:
            from gate.ledger.agents import get_agent

            self.agent_id = get_agent(self.workspace.ledger, agent).id
        return self.agent_id

    def _print_json(self, document: dict[str, Any]) -> None:
        if notices := self._notices():
            document["notices"] = notices
        print(to_json(document), flush=True)

    def _show_notices(self, shown: Container[str]) -> None:
        if notices := self._notices():
            from gate.cli.views.notices import show_notices

            show_notices(Console(sys.stderr), notices, shown)

    def _notices(self) -> dict[str, Any] | None:
        return notices_for(self.workspace, self.agent_id) if "workspace" in vars(self) else None

    def close(self) -> None:
        self.progress.clear()
        if "workspace" in vars(self):
            self.workspace.__exit__()

"""A check that `init` may register."""

from dataclasses import dataclass, field

from checks.config.registry import Command, format_command
from checks.findings import NOT_IN_JSON


@dataclass
class Proposal:
    name: str
    commands: list[Command] = field(metadata=NOT_IN_JSON)
    """The alternatives, best first."""
    command: str = field(init=False)
    cwd: str = "."
    registered: bool = True
    """If False, the check is written to the registry as a comment."""
    note: str = ""
    output_tail: str = ""
    """The end of the output, if the check was tried and failed."""
    could_run: bool = True
    """False if its install failed or its program is missing."""
    failed: bool = False
    """It was tried, and did not pass."""
    ecosystem: str | None = field(default=None, metadata=NOT_IN_JSON)
    tool: str = field(default="", metadata=NOT_IN_JSON)
    """The package that must be installed to run it, with its version if the project pins one."""
    packages: tuple[str, ...] = field(default=(), metadata=NOT_IN_JSON)
    """The further packages that it has in CI. It is tried without them if they cannot be installed."""
    env: dict[str, str] | None = field(default=None, metadata=NOT_IN_JSON)
    is_test: bool = field(default=False, metadata=NOT_IN_JSON)
    is_generator: bool = field(default=False, metadata=NOT_IN_JSON)
    """It becomes a check that the tracked files which it writes are current."""
    timeout_seconds: int | None = field(default=None, metadata=NOT_IN_JSON)
    rewrites: list[str] | None = field(default=None, metadata=NOT_IN_JSON)
    copies: tuple[str, ...] = field(default=(), metadata=NOT_IN_JSON)
    """The .env files that it needs from the primary checkout."""

    def __post_init__(self) -> None:
        self.command = format_command(self.commands[0])

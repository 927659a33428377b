"""Base classes of requests. A request has an operation's arguments, and its docstring is the description for agents.

Only names and types are checked here. The operations check values, so every interface gives the same errors.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from checks.config.validation import dotted, nearest
from checks.errors import GateError
from gate.ledger.agents import get_agent
from gate.ledger.store import MAX_PAGE
from gate.workspace import Workspace

Limit = Annotated[int, Field(json_schema_extra={"minimum": 1, "maximum": MAX_PAGE})]


def one_of(words: Sequence[str]) -> Any:
    """List the valid values in the schema, without enforcing them."""
    return Field(json_schema_extra={"enum": list(words)})


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Request(Arguments):
    function: ClassVar[Callable[..., object]]
    """What `run` calls, unless a subclass overrides `run`. The schemas publish the return type."""

    def __init_subclass__(cls, function: Callable[..., object] | None = None) -> None:
        super().__init_subclass__()
        cls.function = function or cls.run

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        for name in fields:
            if name.startswith(("allow_", "override")) or name == "push":
                raise GateError("FORBIDDEN", f"{name[:80]!r} is not open to agents or programs", "Leave it out.")
        for name in fields.keys() - cls.model_fields.keys():
            raise GateError("INVALID_INPUT", f"Unknown argument {name[:80]!r}; {nearest(name[:80], cls.model_fields)}")
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            raise GateError("INVALID_INPUT", f"{dotted(problem['loc'])}: {problem['msg']}") from None

    def keywords(self, **instead: object) -> dict[str, Any]:
        """Return the fields as keyword arguments, except those that the server itself uses."""
        return {name: value for name, value in self if name not in ("worktree", "wait_seconds")} | instead

    def run(self, workspace: Workspace) -> object:
        return type(self).function(workspace, **self.keywords())

    def notified_agent(self, workspace: Workspace, result: Any) -> str | None:
        """Return the agent whose notices go in the reply, or None for the worktree's. `result` is None on failure."""
        return None


class InWorktree(Request):
    worktree: str | None = Field(None, description="Absolute path of your worktree.")


class ByAgent(InWorktree):
    agent_id: str | None = None

    def notified_agent(self, workspace: Workspace, result: Any) -> str | None:
        return None if self.agent_id is None else get_agent(workspace.ledger, self.agent_id).id


class Long(Request):
    """A request that may run checks or installers, and so may outlast the call that started it."""

    wait_seconds: float | None = Field(None, ge=0, le=1500, description='Answer "running" after this long.')

    changes_worktree: ClassVar[bool] = False
    """Whether it is expected to modify the worktree."""
    outlives_its_commit: ClassVar[bool] = False
    """Whether it keeps running after its worktree moves to another commit."""

    def checked_worktree(self, workspace: Workspace) -> Workspace | None:
        """Return the worktree that the request checks, if any."""
        return workspace

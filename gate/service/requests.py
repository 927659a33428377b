"""What every request has in common. A request holds an operation's arguments, and its docstring describes it to agents.

Only names and types are checked here. Values are the operations' to check, so each interface refuses them alike.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from checks.config.validation import dotted, nearest
from checks.errors import GateError
from gate.ledger.agents import get_agent
from gate.ledger.store import MAX_PAGE
from gate.workspace import Workspace

Limit = Annotated[int, Field(json_schema_extra={"minimum": 1, "maximum": MAX_PAGE})]


def among(words: Sequence[str]) -> Any:
    """Lists the valid words in the schema."""
    return Field(json_schema_extra={"enum": list(words)})


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Request(Arguments):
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
        """The fields as keyword arguments, some replaced. `worktree` is left out, having chosen the workspace."""
        return {name: value for name, value in self if name != "worktree"} | instead

    def run(self, workspace: Workspace) -> object:
        """Call the operation. The return type is what the schemas publish."""
        raise NotImplementedError

    def party(self, workspace: Workspace, result: Any) -> str | None:
        """The agent whose conflicts and messages come with the reply. None means the worktree's.

        `result` is None where the operation failed.
        """
        return None


class InWorktree(Request):
    """The workspace that `run` is given is this worktree's."""

    worktree: str | None = Field(None, description="Absolute path of your worktree.")


class ByAgent(InWorktree):
    agent_id: str | None = None

    def party(self, workspace: Workspace, result: Any) -> str | None:
        return None if self.agent_id is None else get_agent(workspace.ledger, self.agent_id).id


class Long(Request):
    """It may run checks or installers, and so may outlast the call that began it."""

    wait_seconds: float | None = Field(None, ge=0, le=1500, description='Answer "running" after this long.')

    changes_worktree: ClassVar[bool] = False
    """It is meant to leave the worktree other than it found it."""
    outlives_its_commit: ClassVar[bool] = False
    """It is still wanted once its worktree has moved on to another commit."""

    def subject(self, workspace: Workspace) -> Workspace | None:
        """The worktree that it judges, if it judges one."""
        return workspace

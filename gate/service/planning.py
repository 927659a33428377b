"""Requests that declare and coordinate work."""

from typing import Annotated, Any, get_args

from pydantic import AfterValidator, Field

from gate.conflicts.scopes import KINDS, OPERATIONS
from gate.landing.manual import discard_work
from gate.ledger.agents import Agent, get_agent
from gate.ledger.assessments import Action, AssessmentVerdict
from gate.ledger.messages import Message
from gate.ledger.scope import Scope
from gate.service.requests import Arguments, ByAgent, InWorktree, Limit, one_of
from gate.work.agents import register_agent
from gate.work.assessments import record_assessment
from gate.work.claims import claim_work
from gate.work.conflict_check import check_conflicts
from gate.work.declaring import Published, publish_intent
from gate.work.messages import read_inbox, send_message
from gate.work.ownership import start_work
from gate.work.publishing import ChangesetDetail, publish_changeset
from gate.work.resolution import resolve_conflict
from gate.workspace import Workspace


class NamedScope(Arguments):
    kind: Annotated[str, one_of(KINDS)]
    key: str


class PlannedScope(NamedScope):
    operation: Annotated[str, one_of(OPERATIONS)] | None = None


_Scopes = Annotated[list[PlannedScope], AfterValidator(lambda scopes: [Scope(**dict(each)) for each in scopes])]


class ReportedTest(Arguments):
    command: str
    status: str
    summary: str | None = None


class Decision(Arguments):
    title: str
    rationale: str
    alternatives: list[str] | None = None


class _OfIntent(ByAgent):
    intent_id: str | None = None


class RegisterAgent(InWorktree, function=register_agent):
    """Register a name and get the agent_id for other calls. The same name in a worktree is the same agent."""

    name: str
    model: str | None = None
    capabilities: list[str] = Field([])

    def notified_agent(self, workspace: Workspace, result: Agent | None) -> str | None:
        return result.id if result else None


class PublishIntent(ByAgent):
    """Declare an intent before you edit, and see which intents conflict. Give each scope an operation."""

    summary: str
    scopes: _Scopes = Field([])
    task: str | None = None
    rationale: str | None = None
    depends_on: list[str] = Field([], description="Intents to be accepted first.")
    metadata: dict[str, Any] | None = None

    def run(self, workspace: Workspace) -> Published:
        return publish_intent(workspace, **self.keywords(worktree=self.worktree and workspace.repo.root))

    def notified_agent(self, workspace: Workspace, result: Published | None) -> str | None:
        return result.intent.agent_id if result else super().notified_agent(workspace, result)


class RecordAssessment(_OfIntent, function=record_assessment):
    """Record how another intent affects yours. It resolves no conflict."""

    related_intent_id: str
    verdict: Annotated[str, one_of(get_args(AssessmentVerdict))]
    rationale: str
    action: Annotated[str, one_of(get_args(Action))]


class ClaimWork(_OfIntent, function=claim_work):
    """Tell others that you are working on these scopes. A claim only warns. Claim again to renew it."""

    scopes: _Scopes
    reason: str | None = None
    lease_seconds: int = 3600


class CheckConflicts(_OfIntent, function=check_conflicts):
    """Show an intent's open conflicts, or test a draft (intent, scopes) without publishing it."""

    intent: str | None = Field(None, description="The summary of a draft intent.")
    scopes: _Scopes = Field([])


class StartWork(_OfIntent, function=start_work):
    """Mark your intent as in progress."""


class PublishChangeset(_OfIntent):
    """Publish a commit (default HEAD) with your report. The report is stored but affects no verdict."""

    summary: str | None = None
    files: list[str] = Field([])
    symbols: list[str] = Field([])
    contracts: list[str] = Field([])
    dependencies: list[str] = Field([])
    tests: list[ReportedTest] = Field([])
    decisions: list[Decision] = Field([])
    provenance: dict[str, Any] | None = None
    git_ref: str | None = None
    base_ref: str | None = None

    def run(self, workspace: Workspace) -> ChangesetDetail:
        reported = self.model_dump(include={"tests", "decisions"}, exclude_none=True)
        return publish_changeset(workspace, **self.keywords(worktree=self.worktree and workspace.repo.root, **reported))


class CoordinateWithAgent(InWorktree, function=send_message):
    """Send a message. With conflict_id, it goes to the other agent unless to_agent_id is given."""

    message: str
    from_agent_id: str | None = None
    to_agent_id: str | None = None
    conflict_id: str | None = None
    changeset_id: str | None = None

    def notified_agent(self, workspace: Workspace, result: Any) -> str | None:
        return None if self.from_agent_id is None else get_agent(workspace.ledger, self.from_agent_id).id


class ReadInbox(ByAgent, function=read_inbox):
    """Read your messages, which marks them as read. The new ones have a null read_at."""

    limit: Limit = 20


class ShowInbox(ReadInbox):
    """Show an agent's messages, and leave them unread."""

    def run(self, workspace: Workspace) -> list[Message]:
        return read_inbox(workspace, self.agent_id, limit=self.limit, mark_read=False)


class ResolveConflict(ByAgent, function=resolve_conflict):
    """Record how a conflict was resolved. Either agent can, and the other is told."""

    conflict_id: str
    resolution: str
    rationale: str


class DiscardWork(_OfIntent, function=discard_work):
    """Drop your intent, with its claims and conflicts. No commit or file is touched."""

    reason: str
    landed_ref: str | None = Field(None, description="A ref that already contains the work.")

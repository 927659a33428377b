"""Requests that declare and coordinate work."""

from typing import Annotated, Any, get_args

from pydantic import Field

from gate.conflicts.scopes import KINDS, OPERATIONS
from gate.landing.discard import discard_work
from gate.ledger.agents import Agent, get_agent
from gate.ledger.assessments import Action, Assessment, AssessmentVerdict
from gate.ledger.conflicts import Conflict
from gate.ledger.intents import Intent
from gate.ledger.messages import Message
from gate.ledger.scope import Scope
from gate.service.requests import Arguments, ByAgent, InWorktree, Limit, among
from gate.work.agents import register_agent
from gate.work.assessments import record_assessment
from gate.work.claims import Claimed, claim_work
from gate.work.conflict_check import ConflictReport, check_conflicts
from gate.work.declaring import Published, publish_intent
from gate.work.messages import read_inbox, send_message
from gate.work.ownership import start_work
from gate.work.publishing import ChangesetDetail, publish_changeset
from gate.work.resolution import resolve_conflict
from gate.workspace import Workspace


class Place(Arguments):
    kind: Annotated[str, among(KINDS)]
    key: str

    def as_scope(self) -> Scope:
        return Scope(**dict(self))


class PlannedScope(Place):
    operation: Annotated[str, among(OPERATIONS)] | None = None


class ReportedTest(Arguments):
    command: str
    status: str
    summary: str | None = None


class Decision(Arguments):
    title: str
    rationale: str
    alternatives: list[str] | None = None


class RegisterAgent(InWorktree):
    """Give yourself a name, and get the agent_id for other calls. The same name in a worktree is the same agent."""

    name: str
    model: str | None = None
    capabilities: list[str] = Field([])

    def run(self, workspace: Workspace) -> Agent:
        return register_agent(workspace, **self.keywords())

    def party(self, workspace: Workspace, result: Agent | None) -> str | None:
        return result.id if result else None


class PublishIntent(ByAgent):
    """Declare a plan before you edit, and learn whose plans it clashes with. Give each scope its operation."""

    summary: str
    scopes: list[PlannedScope] = Field([])
    task: str | None = None
    rationale: str | None = None
    depends_on: list[str] = Field([], description="Intents to be accepted first.")
    metadata: dict[str, Any] | None = None

    def run(self, workspace: Workspace) -> Published:
        worktree = self.worktree and workspace.repo.root
        return publish_intent(workspace, **self.keywords(scopes=_scopes(self.scopes), worktree=worktree))

    def party(self, workspace: Workspace, result: Published | None) -> str | None:
        return result.intent.agent_id if result else super().party(workspace, result)


class RecordAssessment(ByAgent):
    """Record how another intent bears on yours. It settles no conflict."""

    intent_id: str | None = None
    related_intent_id: str
    verdict: Annotated[str, among(get_args(AssessmentVerdict))]
    rationale: str
    action: Annotated[str, among(get_args(Action))]

    def run(self, workspace: Workspace) -> Assessment:
        return record_assessment(workspace, **self.keywords())


class ClaimWork(ByAgent):
    """Tell others that you are working on these scopes. A claim warns and locks nothing. Claim again to renew it."""

    intent_id: str | None = None
    scopes: list[PlannedScope]
    reason: str | None = None
    lease_seconds: int = 3600

    def run(self, workspace: Workspace) -> Claimed:
        return claim_work(workspace, **self.keywords(scopes=_scopes(self.scopes)))


class CheckConflicts(ByAgent):
    """Show an intent's open conflicts, or try out a plan (intent, scopes) without publishing it."""

    intent_id: str | None = None
    intent: str | None = Field(None, description="The summary of a plan to try out.")
    scopes: list[PlannedScope] = Field([])

    def run(self, workspace: Workspace) -> ConflictReport:
        return check_conflicts(workspace, **self.keywords(scopes=_scopes(self.scopes)))


class StartWork(ByAgent):
    """Mark your intent as in progress."""

    intent_id: str | None = None

    def run(self, workspace: Workspace) -> Intent:
        return start_work(workspace, self.intent_id, agent_id=self.agent_id)


class PublishChangeset(ByAgent):
    """Offer a commit (default HEAD) with your account of it. What you report is stored, and counts in no verdict."""

    intent_id: str | None = None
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
        said = self.model_dump(include={"tests", "decisions"}, exclude_none=True)
        worktree = self.worktree and workspace.repo.root
        return publish_changeset(workspace, **self.keywords(worktree=worktree, **said))


class CoordinateWithAgent(InWorktree):
    """Send a message. One about a conflict goes to its other party unless to_agent_id is given."""

    message: str
    from_agent_id: str | None = None
    to_agent_id: str | None = None
    conflict_id: str | None = None
    changeset_id: str | None = None

    def run(self, workspace: Workspace) -> Message:
        return send_message(workspace, **self.keywords())

    def party(self, workspace: Workspace, result: Any) -> str | None:
        return None if self.from_agent_id is None else get_agent(workspace.ledger, self.from_agent_id).id


class ReadInbox(ByAgent):
    """Read your messages, which marks them as read. The new ones have a null read_at."""

    limit: Limit = 20

    def run(self, workspace: Workspace) -> list[Message]:
        return read_inbox(workspace, self.agent_id, limit=self.limit)


class ShowInbox(ReadInbox):
    """Show an agent's messages, and leave them unread."""

    def run(self, workspace: Workspace) -> list[Message]:
        return read_inbox(workspace, self.agent_id, limit=self.limit, mark_read=False)


class ResolveConflict(ByAgent):
    """Put on record how a conflict was settled. Either party can, and the other is told."""

    conflict_id: str
    resolution: str
    rationale: str

    def run(self, workspace: Workspace) -> Conflict:
        return resolve_conflict(workspace, **self.keywords())


class DiscardWork(ByAgent):
    """Drop your intent, with its claims and conflicts. No commit or file is touched."""

    intent_id: str | None = None
    reason: str
    landed_ref: str | None = Field(None, description="A ref that the work got into some other way.")

    def run(self, workspace: Workspace) -> Intent:
        return discard_work(workspace, **self.keywords())


def _scopes(planned: list[PlannedScope]) -> list[Scope]:
    return [each.as_scope() for each in planned]

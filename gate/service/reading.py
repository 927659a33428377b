"""Requests that change nothing."""

from typing import Annotated

from pydantic import Field

from gate.accept.by_changeset import list_attempts
from gate.conflicts.scopes import parse_scope
from gate.ledger.events import Audit, Event, list_events
from gate.ledger.intents import Intent, get_intent
from gate.ledger.scope import Scope
from gate.ledger.statuses import STATUSES
from gate.ledger.verifications import audit
from gate.reports.board import check_log, fleet_board
from gate.reports.graph import work_graph
from gate.reports.review import Review, review
from gate.reports.status import fleet_status
from gate.service.planning import NamedScope
from gate.service.requests import InWorktree, Limit, Request, one_of
from gate.verify.verdicts import Verdict, Verification
from gate.verify.verifications import get_verification, list_verifications
from gate.work.agents import list_agents
from gate.work.assessments import list_assessments
from gate.work.publishing import show_changeset
from gate.work.queries import Work, query_work
from gate.work.resolution import list_conflicts, list_detections
from gate.workspace import Workspace


class _ById(Request):
    """Its function takes the id, then the other fields in order."""

    id: str

    def run(self, workspace: Workspace) -> object:
        keywords = self.keywords()
        return type(self).function(workspace, keywords.pop("id"), *keywords.values())


class _Page(Request):
    limit: Limit = 100


class Status(Request, function=fleet_status):
    """Show current agents, work by state with its last verdict, claims and open conflicts."""

    limit: Limit = 12


class ReviewWork(InWorktree):
    """Show a piece of work as its reviewer sees it, with its last verification. Runs and approves nothing."""

    name: str | None = Field(None, description="A task, branch or changeset. Default: your worktree.")

    def run(self, workspace: Workspace) -> Review:
        return review(workspace, self.name, run=False)


class QueryWork(Request):
    """List intents, newest first. With a scope: the open work overlapping it."""

    agent_id: str | None = None
    status: Annotated[str, one_of(STATUSES)] | None = None
    scope: NamedScope | str | None = Field(None, description="As text: KIND:KEY.")
    limit: Limit = 50

    def run(self, workspace: Workspace) -> list[Work]:
        scope = Scope(**dict(self.scope)) if isinstance(self.scope, NamedScope) else self.scope
        return query_work(workspace, **self.keywords(scope=parse_scope(scope) if isinstance(scope, str) else scope))


class ListAgents(_Page, function=list_agents):
    """List agents, newest first."""


class GetIntent(_ById):
    """Show an intent."""

    def run(self, workspace: Workspace) -> Intent:
        return get_intent(workspace.ledger, self.id)


class GetChangeset(_ById, function=show_changeset):
    """Show a changeset, and what its diff does."""


class ListAssessments(_ById, _Page, function=list_assessments):
    """List an intent's assessments, newest first."""


class ListConflicts(_Page, function=list_conflicts):
    """List conflicts, the open ones first. A status of OPEN includes COORDINATING."""

    status: str | None = None
    intent_id: str | None = None


class ListDetections(_ById, _Page, function=list_detections):
    """Show each time that a conflict was found or changed, newest first."""


class ListAttempts(_ById, function=list_attempts):
    """List a changeset's verifications as validation attempts, newest first."""

    limit: Limit = 20


class ListVerifications(Request, function=list_verifications):
    """List past verifications, newest first."""

    intent: str | None = None
    changeset: str | None = None
    verdict: Verdict | None = None
    before: str | None = Field(None, description="The last id of the previous page.")
    limit: Limit = 20


class GetVerification(_ById):
    """Show a verification."""

    def run(self, workspace: Workspace) -> Verification:
        return get_verification(workspace.ledger, self.id)


class GetLog(_ById, function=check_log):
    """Show what one check of a verification printed."""

    check: str


class GetBoard(Request, function=fleet_board):
    """Show what the board shows: what needs a person, the latest work in each column, and the open conflicts."""

    limit: Limit = 25
    search: str = Field("", max_length=200, description="Text in a summary, branch, agent's name or intent's id.")


class GetGraph(_Page, function=work_graph):
    """Show how agents, intents, scopes, changesets and conflicts are related."""


class ListEvents(_Page):
    """List events, oldest first."""

    after_seq: int = 0

    def run(self, workspace: Workspace) -> list[Event]:
        return list_events(workspace.ledger, self.after_seq, self.limit)


class AuditEvents(Request):
    """Check that no event or verification was altered or removed. Read `valid`."""

    def run(self, workspace: Workspace) -> Audit:
        return audit(workspace.ledger)

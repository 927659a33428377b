"""Requests that only read the record."""

from typing import Annotated

from pydantic import Field

from gate.accept.protocol import Validation, list_attempts
from gate.conflicts.scopes import parse_scope
from gate.ledger.agents import Agent
from gate.ledger.assessments import Assessment
from gate.ledger.conflicts import Conflict, Detection
from gate.ledger.events import Audit, Event, list_events
from gate.ledger.intents import Intent, get_intent
from gate.ledger.statuses import STATUSES
from gate.ledger.verifications import audit
from gate.reports.board import Board, CheckLog, check_log, fleet_board
from gate.reports.graph import Graph, work_graph
from gate.reports.status import FleetStatus, fleet_status
from gate.service.planning import Place
from gate.service.requests import Limit, Request, among
from gate.verify.verdicts import Verdict, Verification
from gate.verify.verifications import get_verification, list_verifications
from gate.work.agents import list_agents
from gate.work.assessments import list_assessments
from gate.work.publishing import ChangesetDetail, show_changeset
from gate.work.queries import Work, query_work
from gate.work.resolution import list_conflicts, list_detections
from gate.workspace import Workspace


class Status(Request):
    """Show the fleet now: agents, work by state with its last verdict, claims and open conflicts."""

    limit: Limit = 12

    def run(self, workspace: Workspace) -> FleetStatus:
        return fleet_status(workspace, self.limit)


class QueryWork(Request):
    """List intents, newest first. With a scope: the live work that meets it."""

    agent_id: str | None = None
    status: Annotated[str, among(STATUSES)] | None = None
    scope: Place | str | None = Field(None, description="As text: KIND:KEY.")
    limit: Limit = 50

    def run(self, workspace: Workspace) -> list[Work]:
        named = self.scope
        scope = None if named is None else parse_scope(named) if isinstance(named, str) else named.as_scope()
        return query_work(workspace, **self.keywords(scope=scope))


class ListAgents(Request):
    """List agents, newest first."""

    limit: Limit = 100

    def run(self, workspace: Workspace) -> list[Agent]:
        return list_agents(workspace, self.limit)


class GetIntent(Request):
    """Show an intent."""

    id: str

    def run(self, workspace: Workspace) -> Intent:
        return get_intent(workspace.ledger, self.id)


class GetChangeset(Request):
    """Show a changeset, and what its diff does."""

    id: str

    def run(self, workspace: Workspace) -> ChangesetDetail:
        return show_changeset(workspace, self.id)


class ListAssessments(Request):
    """List an intent's assessments, newest first."""

    id: str
    limit: Limit = 100

    def run(self, workspace: Workspace) -> list[Assessment]:
        return list_assessments(workspace, self.id, self.limit)


class ListConflicts(Request):
    """List conflicts, the open ones first. A status of OPEN includes COORDINATING."""

    status: str | None = None
    intent_id: str | None = None
    limit: Limit = 100

    def run(self, workspace: Workspace) -> list[Conflict]:
        return list_conflicts(workspace, **self.keywords())


class ListDetections(Request):
    """Show each time that a conflict was found or changed, newest first."""

    id: str
    limit: Limit = 100

    def run(self, workspace: Workspace) -> list[Detection]:
        return list_detections(workspace, self.id, self.limit)


class ListAttempts(Request):
    """List a changeset's verifications in the protocol's terms, newest first."""

    id: str
    limit: Limit = 20

    def run(self, workspace: Workspace) -> list[Validation]:
        return list_attempts(workspace, self.id, self.limit)


class ListVerifications(Request):
    """List past verifications, newest first."""

    intent: str | None = None
    changeset: str | None = None
    verdict: Verdict | None = None
    before: str | None = Field(None, description="The last id of the previous page.")
    limit: Limit = 20

    def run(self, workspace: Workspace) -> list[Verification]:
        return list_verifications(workspace, **self.keywords())


class GetVerification(Request):
    """Show a verification."""

    id: str

    def run(self, workspace: Workspace) -> Verification:
        return get_verification(workspace.ledger, self.id)


class GetLog(Request):
    """Show what one check of a verification printed."""

    id: str
    check: str

    def run(self, workspace: Workspace) -> CheckLog:
        return check_log(workspace, self.id, self.check)


class GetBoard(Request):
    """Show what the board shows: the newest work in each column, and the open conflicts."""

    limit: Limit = 25

    def run(self, workspace: Workspace) -> Board:
        return fleet_board(workspace, self.limit)


class GetGraph(Request):
    """Show how agents, intents, scopes, changesets and conflicts are tied together."""

    limit: Limit = 100

    def run(self, workspace: Workspace) -> Graph:
        return work_graph(workspace, self.limit)


class ListEvents(Request):
    """List events, oldest first."""

    after_seq: int = 0
    limit: Limit = 100

    def run(self, workspace: Workspace) -> list[Event]:
        return list_events(workspace.ledger, self.after_seq, self.limit)


class AuditEvents(Request):
    """Check that no event or verification was altered or removed. Read `valid`."""

    def run(self, workspace: Workspace) -> Audit:
        return audit(workspace.ledger)

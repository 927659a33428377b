"""The table of operations: each one's request, its name, and its place in the JSON API."""

import inspect
from typing import Any, Literal, NamedTuple, get_type_hints

from gate.service import planning, reading
from gate.service import verifying as judging
from gate.service.requests import Long, Request
from gate.service.runs import Running


class Operation(NamedTuple):
    name: str
    request: type[Request]
    method: Literal["GET", "POST"]
    path: str
    """Under /v1. A `{name}` in it is that field of the request."""

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.request) or "").split())

    @property
    def is_long(self) -> bool:
        return issubclass(self.request, Long)

    @property
    def result(self) -> Any:
        """The type of a reply's `data`."""
        result = get_type_hints(self.request.run)["return"]
        return result | Running if self.is_long else result


TOOLS = (
    Operation("register_agent", planning.RegisterAgent, "POST", "/agents/register"),
    Operation("publish_intent", planning.PublishIntent, "POST", "/intents"),
    Operation("doctor", judging.Doctor, "POST", "/doctor"),
    Operation("verify", judging.Verify, "POST", "/verify"),
    Operation("accept", judging.Accept, "POST", "/accept"),
    Operation("land", judging.Land, "POST", "/land"),
    Operation("check_conflicts", planning.CheckConflicts, "POST", "/conflicts/check"),
    Operation("coordinate_with_agent", planning.CoordinateWithAgent, "POST", "/coordinate"),
    Operation("read_inbox", planning.ReadInbox, "POST", "/agents/{agent_id}/inbox"),
    Operation("resolve_conflict", planning.ResolveConflict, "POST", "/conflicts/{conflict_id}/resolve"),
    Operation("record_assessment", planning.RecordAssessment, "POST", "/assessments"),
    Operation("claim_work", planning.ClaimWork, "POST", "/claims"),
    Operation("start_work", planning.StartWork, "POST", "/work/{intent_id}/start"),
    Operation("discard_work", planning.DiscardWork, "POST", "/work/{intent_id}/discard"),
    Operation("publish_changeset", planning.PublishChangeset, "POST", "/changesets"),
    Operation("run_verification", judging.RunVerification, "POST", "/changesets/{changeset_id}/validate"),
    Operation("accept_changeset", judging.AcceptChangeset, "POST", "/changesets/{changeset_id}/accept"),
    Operation("record_commit", judging.RecordCommit, "POST", "/changesets/{changeset_id}/commit"),
    Operation("status", reading.Status, "GET", "/status"),
    Operation("query_work", reading.QueryWork, "GET", "/work"),
    Operation("list_agents", reading.ListAgents, "GET", "/agents"),
    Operation("get_intent", reading.GetIntent, "GET", "/intents/{id}"),
    Operation("get_changeset", reading.GetChangeset, "GET", "/changesets/{id}"),
)

ROUTES = (
    *TOOLS,
    Operation("show_inbox", planning.ShowInbox, "GET", "/agents/{agent_id}/inbox"),
    Operation("list_assessments", reading.ListAssessments, "GET", "/intents/{id}/assessments"),
    Operation("list_conflicts", reading.ListConflicts, "GET", "/conflicts"),
    Operation("list_detections", reading.ListDetections, "GET", "/conflicts/{id}/detections"),
    Operation("list_attempts", reading.ListAttempts, "GET", "/changesets/{id}/validation-attempts"),
    Operation("list_verifications", reading.ListVerifications, "GET", "/verifications"),
    Operation("get_verification", reading.GetVerification, "GET", "/verifications/{id}"),
    Operation("get_log", reading.GetLog, "GET", "/verifications/{id}/log"),
    Operation("get_board", reading.GetBoard, "GET", "/board"),
    Operation("get_graph", reading.GetGraph, "GET", "/graph"),
    Operation("list_events", reading.ListEvents, "GET", "/events"),
    Operation("audit_events", reading.AuditEvents, "GET", "/audit/event-chain"),
)

"""The table of operations, with their routes and JSON schemas.

Schemas are short and have no references, since tool schemas use up every agent's context.
"""

import inspect
from typing import Any, Literal, NamedTuple, get_type_hints

from gate.service import planning, reading, verifying
from gate.service.requests import Long, Request
from gate.service.runs import Running

Schema = dict[str, Any]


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
    def result(self) -> Any:
        result = get_type_hints(self.request.function)["return"]
        return result | Running if issubclass(self.request, Long) else result


TOOLS = (
    Operation("register_agent", planning.RegisterAgent, "POST", "/agents/register"),
    Operation("publish_intent", planning.PublishIntent, "POST", "/intents"),
    Operation("doctor", verifying.Doctor, "POST", "/doctor"),
    Operation("verify", verifying.Verify, "POST", "/verify"),
    Operation("accept", verifying.Accept, "POST", "/accept"),
    Operation("land", verifying.Land, "POST", "/land"),
    Operation("check_conflicts", planning.CheckConflicts, "POST", "/conflicts/check"),
    Operation("coordinate_with_agent", planning.CoordinateWithAgent, "POST", "/coordinate"),
    Operation("read_inbox", planning.ReadInbox, "POST", "/agents/{agent_id}/inbox"),
    Operation("resolve_conflict", planning.ResolveConflict, "POST", "/conflicts/{conflict_id}/resolve"),
    Operation("record_assessment", planning.RecordAssessment, "POST", "/assessments"),
    Operation("claim_work", planning.ClaimWork, "POST", "/claims"),
    Operation("start_work", planning.StartWork, "POST", "/work/{intent_id}/start"),
    Operation("discard_work", planning.DiscardWork, "POST", "/work/{intent_id}/discard"),
    Operation("publish_changeset", planning.PublishChangeset, "POST", "/changesets"),
    Operation("run_verification", verifying.RunVerification, "POST", "/changesets/{changeset_id}/validate"),
    Operation("accept_changeset", verifying.AcceptChangeset, "POST", "/changesets/{changeset_id}/accept"),
    Operation("record_commit", verifying.RecordCommit, "POST", "/changesets/{changeset_id}/commit"),
    Operation("status", reading.Status, "GET", "/status"),
    Operation("review", reading.ReviewWork, "GET", "/review"),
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


def input_schema(request: type[Request]) -> Schema:
    """Return the schema of the arguments. Optional ones accept null, but the schema omits that."""
    whole = request.model_json_schema()
    return _inlined(whole, whole.pop("$defs", {}))


def _inlined(schema: Schema, definitions: Schema) -> Schema:
    if "anyOf" in schema or "$ref" in schema:
        alternatives = [each for each in _alternatives(schema, definitions) if each["type"] != "null"]
        described = {"description": schema["description"]} if "description" in schema else {}
        return _any_of([_inlined(each, definitions) for each in alternatives]) | described
    kept = {key: value for key, value in schema.items() if key != "title" and value not in (None, [])}
    if "properties" in kept:
        kept.pop("description", None)
        kept["properties"] = {name: _inlined(each, definitions) for name, each in kept["properties"].items()}
    if "items" in kept:
        kept["items"] = _inlined(kept["items"], definitions)
    return kept


def _alternatives(schema: Schema, definitions: Schema) -> list[Schema]:
    options = schema.get("anyOf", [schema])
    return [definitions[each["$ref"].rpartition("/")[2]] if "$ref" in each else each for each in options]


def _any_of(alternatives: list[Schema]) -> Schema:
    return {"anyOf": alternatives} if alternatives[1:] else alternatives[0]

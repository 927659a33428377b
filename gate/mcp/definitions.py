"""Builds the tools' definitions. Most clients send them all with every request to the model, so they are short."""

from mcp import types

from gate.service.operations import Operation, Schema, input_schema
from gate.service.requests import Long

_DESCRIPTIONS = {
    "register_agent": "Name yourself.",
    "publish_intent": "Declare work before you edit; see conflicts.",
    "doctor": "Find what stops checks from running. fix installs it.",
    "verify": "Run the checks on your commit. Only VERIFIED passes.",
    "accept": "Verify, then mark your commit done. Merges nothing.",
    "land": "Accept and merge, only if asked to. May push.",
    "check_conflicts": "Show conflicts, or test a draft intent.",
    "coordinate_with_agent": "Send a message.",
    "read_inbox": "Read messages.",
    "resolve_conflict": "Record what was agreed.",
    "record_assessment": "Say how another intent affects yours.",
    "claim_work": "Warn others off scopes.",
    "start_work": "Mark your intent started.",
    "discard_work": "Drop your intent. Keeps files.",
    "publish_changeset": "Publish a commit.",
    "run_verification": "Verify a changeset.",
    "accept_changeset": "Verify and accept.",
    "record_commit": "Record a merge made by hand.",
    "status": "Show all current work.",
    "review": "Show work as its reviewer sees it.",
    "query_work": "List intents. scope is KIND:KEY.",
    "list_agents": "List agents.",
    "get_intent": "Show an intent.",
    "get_changeset": "Show a changeset.",
}

# Optional arguments that every tool which has them accepts, but does not list. docs/mcp.md has them all.
_UNLISTED = {
    *("wait_seconds", "lease_seconds", "check", "base_ref"),
    # An agent's own report, which affects no verdict.
    *("capabilities", "metadata", "provenance", "files", "symbols", "contracts", "dependencies", "tests", "decisions"),
}
_SCHEMA_KEYS = ("type", "enum", "required")
_REPLY = {"type": "object", "required": ["ok"]}


def definition(operation: Operation) -> types.Tool:
    schema = input_schema(operation.request)
    schema["properties"] = {name: each for name, each in schema["properties"].items() if name not in _UNLISTED}
    runs_commands = issubclass(operation.request, Long)  # checks and installers, which may use the network
    return types.Tool(
        name=operation.name,
        description=_DESCRIPTIONS[operation.name],
        input_schema=_bare(schema, with_values=operation.name in ("publish_intent", "record_assessment")),
        output_schema=_REPLY,
        annotations=types.ToolAnnotations(
            read_only_hint=operation.method == "GET" or operation.name == "check_conflicts",
            destructive_hint=operation.name in ("land", "discard_work"),
            open_world_hint=runs_commands,
        ),
    )


def _bare(schema: Schema, *, with_values: bool) -> Schema:
    """Keep only names, types and what is required. A wrong value gets an error that lists the valid ones."""
    schema = schema.get("anyOf", [schema])[-1]
    kept = {key: schema[key] for key in _SCHEMA_KEYS if key in schema and (with_values or key != "enum")}
    if "properties" in schema:
        kept["properties"] = {name: _bare(each, with_values=with_values) for name, each in schema["properties"].items()}
    if "items" in schema:
        kept["items"] = _bare(schema["items"], with_values=with_values)
    return kept

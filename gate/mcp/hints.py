"""Writes the commands in a hint as tool calls. A command that has no tool, or that is for a person, is kept."""

import re

HINT_FIELDS = ("hint", "next", "next_step", "fix", "suggestion", "warnings")

# Each command's tool, and the argument that takes the command's operand. `review` is absent: only a person approves.
_TOOLS = {
    "doctor": ("doctor", None),
    "verify": ("verify", "checks"),
    "accept": ("accept", None),
    "land": ("land", "changesets"),
    "status": ("status", None),
    "agent list": ("list_agents", None),
    "intent publish": ("publish_intent", None),
    "assess record": ("record_assessment", None),
    "coordinate send": ("coordinate_with_agent", None),
    "coordinate inbox": ("read_inbox", None),
    "conflicts resolve": ("resolve_conflict", "conflict_id"),
    "work discard": ("discard_work", "intent_id"),
}
_RENAMED_OPTIONS = {"scope": "scopes"}
_WORDS = rf"foremerge ({'|'.join(_TOOLS)})"
# A command is in backticks, or it ends a line that is empty or ends in a colon before it.
_COMMAND = re.compile(rf"([Rr]un )?`{_WORDS}((?: [^`]*)?)`|(?:^|(?<=: )){_WORDS}((?: .*)?)$", re.MULTILINE)
_OPTION = re.compile(r"--([\w-]+)(?: (?!--)(\S+))?")


def with_tool_names(hint: str) -> str:
    return _COMMAND.sub(_as_call, hint)


def _as_call(match: re.Match[str]) -> str:
    tool, operand_name = _TOOLS[match[2] or match[4]]
    rest = match[3] or match[5] or ""
    options = _OPTION.findall(rest)
    if any(name.startswith(("allow-", "override")) for name, _ in options):
        return match[0]
    arguments = []
    if operand := _OPTION.sub("", rest).strip():
        if not operand_name:
            return match[0]
        arguments.append(f"{operand_name}=[{operand}]" if operand_name.endswith("s") else f"{operand_name}={operand}")
    for name, value in options:
        arguments.append(f"{_RENAMED_OPTIONS.get(name, name.replace('-', '_'))}={value or 'true'}")
    verb = {"Run ": "Call ", "run ": "call "}.get(match[1], "")
    return f"{verb}the `{tool}` tool" + (f" ({', '.join(arguments)})" if arguments else "")

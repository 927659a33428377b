"""Hints that name a command. Each has a second wording, which names the command's tool, for replies over MCP.

A command that has no tool, or that is for a person, is written as plain text.
"""

import shlex
from pathlib import Path

# Each command's tool, and the tool's argument for the command's operand.
TOOLS = {
    "doctor": ("doctor", None),
    "verify": ("verify", None),
    "accept": ("accept", None),
    "land": ("land", "changesets"),
    "agent list": ("list_agents", None),
    "intent publish": ("publish_intent", None),
    "assess record": ("record_assessment", None),
    "coordinate send": ("coordinate_with_agent", None),
    "conflicts resolve": ("resolve_conflict", "conflict_id"),
    "work discard": ("discard_work", "intent_id"),
}
_LIST_ARGUMENTS = {"changesets": "changesets", "scope": "scopes"}
# The commands that act on the worktree in which they are run.
_LOCAL_COMMANDS = ("verify", "doctor", "review", "accept", "land", "intent revise")


class Hint(str):
    """The wording for the CLI. That is all that remains once it is stored, or joined to other text."""

    for_tools: str


class Command:
    def __init__(self, name: str, operand: str | None = None, **options: str | bool) -> None:
        tool, operand_name = TOOLS[name]
        words, arguments = ["foremerge", name], []
        if operand and operand_name:
            words.append(shlex.quote(operand))
            arguments.append(_argument(operand_name, operand))
        for option, value in options.items():
            words.append(f"--{option}" if value is True else f"--{option} {value}")
            arguments.append(_argument(option, value))
        self.line = " ".join(words)
        self._tool = f"the `{tool}` tool ({', '.join(arguments)})" if arguments else f"the `{tool}` tool"

    def hint(self, template: str = "{line}", **values: str) -> Hint:
        """Fill in a template's fields from `values`, which may be hints too, and from this command.

        `{line}` is the command, `{command}` adds backticks, and `{run}` and `{Run}` also add a verb.
        """
        quoted, tool = f"`{self.line}`", self._tool
        verbs = {"run": _hint(f"run {quoted}", f"call {tool}"), "Run": _hint(f"Run {quoted}", f"Call {tool}")}
        return fill(template, line=_hint(self.line, tool), command=_hint(quoted, tool), **verbs, **values)


def fill(template: str, **values: str) -> Hint:
    """Format a template, and keep both wordings of the values that are hints."""
    for_tools = {name: each.for_tools if isinstance(each, Hint) else each for name, each in values.items()}
    return _hint(template.format_map(values), template.format_map(for_tools))


def _hint(text: str, for_tools: str) -> Hint:
    hint = Hint(text)
    hint.for_tools = for_tools
    return hint


def _argument(name: str, value: str | bool) -> str:
    if name in _LIST_ARGUMENTS:
        return f"{_LIST_ARGUMENTS[name]}=[{value}]"
    return f"{name}={'true' if value is True else value}"


def is_elsewhere(worktree: Path | str | None) -> bool:
    """Whether `worktree` is a worktree, and not the one that has this process's folder."""
    if not (worktree and Path(worktree, ".git").exists()):
        return False  # it was removed, or a landing's verification names the Git folder
    try:
        folder = Path.cwd()
    except FileNotFoundError:
        return True
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None) != Path(worktree)


def for_worktree(worktree: Path | str | None, hint: str) -> str:
    """Return a hint that was written for `worktree`, with `--cwd` in its commands if the reader is elsewhere."""
    if not is_elsewhere(worktree):
        return hint
    text = str(hint)
    for name in _LOCAL_COMMANDS:
        text = text.replace(f"foremerge {name}", f"foremerge --cwd {shlex.quote(str(worktree))} {name}")
    return _hint(text, hint.for_tools) if isinstance(hint, Hint) else text


def git_command(root: Path | str, *args: str) -> str:
    """Return a Git command for the worktree `root`, which is safe to paste in any folder."""
    return shlex.join(["git", "-C", str(root), *args])


def resolve_command(conflict_id: str) -> Command:
    return Command("conflicts resolve", conflict_id, resolution="TEXT", rationale="TEXT")


VERIFY = Command("verify")
VERIFY_CLEAN = Command("verify", clean=True)
DOCTOR_FIX = Command("doctor", fix=True)

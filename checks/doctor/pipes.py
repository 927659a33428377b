"""Reports a command whose failure is lost in a pipe, or in other shell code that drops its exit status."""

import copy
import re

from checks.commands.analysis import Files, analyze_command
from checks.commands.guesses import DATA_TOOLS
from checks.commands.invocations import Masked
from checks.context import CheckContext
from checks.findings import Finding
from checks.text import one_line

_CAUSES = {
    "pipe": ("a pipe", "Remove the pipe, or run it in bash after `set -o pipefail`"),
    "or": ("the `||` after it", "Remove the `||` and its fallback"),
    "sequence": ("the command after it", "Put `set -e` first, or join the commands with `&&`"),
    "ignored": ("the line's ignore-errors mark", "Remove the leading `-`, or the setting that ignores errors"),
}
# Only a pipe is suspicious whatever the command. Scripts often let setup and cleanup fail on purpose.
_LOOKS_LIKE_A_CHECK = (
    r"(?i)test|spec|suite|check|lint|verify|\bci\.|\b(?:tox|nox|mypy|ruff|tsc|jest|mocha|bats|phpunit)\b"
)
_NOT_A_CHECK = r"\b(?:install|clean(?:up)?|docker (?:rm|stop|kill)|p?kill)\b|--version"


def examine_hidden_failures(context: CheckContext, files: Files) -> None:
    if context.check.report:
        return
    for masked in context.analysis.masked:
        if _matters(masked) and not _is_reported(context, masked, files):
            cause, fix = _CAUSES[masked.how]
            command = one_line(" ".join(masked.call.argv))
            message = f"In {masked.source}, {cause} can hide a failure of `{command}`"
            context.add(Finding("hidden-failure", message, path=masked.source, fix=fix))


def _matters(masked: Masked) -> bool:
    words = [word for word in masked.call.argv if not re.match(r"\w+=", word)]
    command = " ".join(words)
    if not words or words[0] in DATA_TOOLS - {"shellcheck"} or re.search(_NOT_A_CHECK, command):
        return False
    if masked.how == "pipe":
        return words[0] not in ("xargs", "env", "ps")
    return re.search(_LOOKS_LIKE_A_CHECK, command) is not None or (masked.how != "sequence" and ".sh" in command)


def _is_reported(context: CheckContext, masked: Masked, files: Files) -> bool:
    """Whether the command starts a test runner whose own report shows its failures."""
    from checks.results.collect import starts_a_runner

    alone = copy.copy(context)
    alone.analysis = analyze_command(list(masked.call.argv), masked.call.cwd, files)
    alone.invocations = alone.analysis.invocations
    return starts_a_runner(alone)

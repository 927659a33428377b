"""Finds the simple commands in shell text, without running it."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from checks.cache import Cache

SHELLS = frozenset(["sh", "bash", "dash", "zsh", "ksh"])
BUILTINS = frozenset(
    """: . [ [[ ]] alias break builtin cd command continue declare echo eval exit export false getopts hash kill let
    local popd printf pushd pwd read readonly return set shift shopt source test trap true type typeset ulimit umask
    unset wait""".split()  # noqa: SIM905
)
_KEYWORDS = frozenset("! { } case do done elif else esac fi for function if select then until while".split())  # noqa: SIM905
_BLOCK_DEPTH = {"if": 1, "case": 1, "do": 1, "{": 1, "fi": -1, "esac": -1, "done": -1, "}": -1}
_CONDITIONS = frozenset(["if", "elif", "while", "until", "!"])
_CHANGES_LOOKUP = frozenset(["source", ".", "eval", "alias"])
_INSTALLING = frozenset(["install", "sync", "ci", "venv", "enable"])
_OWN_FOLDER = r"dirname \S*(?:\$\{?0|BASH_SOURCE)[^)]*"
_ROOT_FOLDER = "git rev-parse --show-toplevel"
_MAX_NESTING = 32
_MAX_LOOKAHEAD = 50


class SimpleCommand(NamedTuple):
    words: list[str]
    """Unquoted, with leading assignments. Variables and substitutions are not expanded."""
    certain: bool
    """No condition precedes it, and no earlier command can have changed where programs are found."""
    must_succeed: bool
    """Under `set -e`, nothing after it runs unless it has run and succeeded."""
    subshells: tuple[int, ...]
    """An id for each subshell that encloses it, outermost first."""
    is_conditional: bool = False
    """It is in a branch, a loop or a function, or it follows a test."""
    masked: str = ""
    """How its exit status is lost unless the shell's options prevent it: `pipe`, `or` or `sequence`."""


class _Statement(NamedTuple):
    words: list[str]
    terminator: str
    subshells: tuple[int, ...]
    substituted: list[SimpleCommand]


def simple_commands(text: str, cache: Cache | None = None) -> list[SimpleCommand]:
    """Return the commands in `text`, in order. Only a cache miss imports the parser."""
    if cache is None:
        return list(_parse(text))
    rows = cache.remember(("shell", text), lambda: [tuple(command) for command in _parse(text)])
    return [SimpleCommand._make(row) for row in rows]


def stops_at_failure(text: str) -> bool:
    """Whether a shell started without -e stops at the first failure: the text sets -e, or is a single list."""
    return bool(re.search(r"(?m)^(?:#!\S+|\s*set) +-\w*e|-o errexit", text)) or not re.search(r"[;\n]", text.strip())


def expand_idioms(word: str, script: str, cwd: str) -> str:
    """Expand `${NAME:-default}` and the usual ways in which a script names its own folder or the root."""
    if "$" not in word:
        return word
    own_folder = posixpath.relpath(posixpath.dirname(script) or ".", cwd)
    word = re.sub(rf"^\$\({_OWN_FOLDER}\)", lambda _: own_folder, word)
    word = re.sub(r"^\$\{\w+:?[-=]([^${}]+)\}", r"\1", word)
    return word.replace(f"$({_ROOT_FOLDER})", posixpath.relpath(".", cwd)).replace("$PWD", ".")


def _parse(text: str, nesting: int = 0) -> Iterator[SimpleCommand]:
    statements, is_valid = _statements(text, nesting)
    lines = re.split(r"(?<!\\)\n", text.strip())
    if not is_valid and len(lines) > 1:
        # The grammar rejects some valid scripts, and may then take the rest for one quoted string. A missed script
        # would be unprotected, so also parse each line alone, in a subshell that keeps any `cd` separate.
        for line in lines:
            yield from _in_subshell(line, (-1,), nesting)
    must_succeed = is_valid and not _can_ignore_failure(statements)
    is_lookup_unchanged = True
    depth = 0
    follows_test = False
    for index, (words, terminator, subshells, substituted) in enumerate(statements):
        yield from substituted
        while words and words[0] in _KEYWORDS:
            depth += _BLOCK_DEPTH.get(words[0], 0)
            must_succeed = False
            words = words[1:]
        if not words:
            continue
        if any(word.startswith("PATH=") for word in words):
            is_lookup_unchanged = False
        certain = must_succeed and is_lookup_unchanged
        is_required = must_succeed and terminator not in ("|", "|&")
        masked = _masking(statements, index, is_in_block=depth > 0) if is_valid else ""
        yield SimpleCommand(words, certain, is_required, subshells, depth > 0 or follows_test, masked)
        follows_test = terminator == "||" or (terminator == "&&" and words[0] in ("test", "["))
        if words[0] in ("exit", "return") or (words[0] == "set" and any(word.startswith("+") for word in words)):
            must_succeed = False
        if words[0] in _CHANGES_LOOKUP or not _INSTALLING.isdisjoint(words[1:5]):
            is_lookup_unchanged = False


def _masking(statements: list[_Statement], index: int, *, is_in_block: bool) -> str:
    """Return how the exit status of a statement is lost, or "" if something uses it."""
    words, terminator, _, _ = statements[index]
    later = [each for each in statements[index + 1 : index + _MAX_LOOKAHEAD] if each.words]
    if words[0] in _CONDITIONS or not later:
        return ""
    if terminator in ("|", "|&"):
        last = next((each for each in later if each.terminator not in ("|", "|&")), later[-1]).words
        # These use the output as data, or are themselves the assertion.
        is_consumed = re.match(r"(?:xargs|while|read|diff|cmp|(?:ba)?sh|jq -e|grep -\w*q\w*)(?: |$)", " ".join(last))
        return "" if is_consumed else "pipe"
    while terminator == "&&" and len(later) > 1:  # a failure skips to the end of the list
        terminator = later.pop(0).terminator
    following = " ".join(later[0].words)
    if terminator == "||":
        is_fallback = re.fullmatch(r"true|:|exit 0|(?:echo|printf) .*", following) and later[0].terminator != "&&"
        return "or" if is_fallback else ""
    is_status_used = "$?" in following or following in ("exit", "return")
    is_last = all(_KEYWORDS.issuperset(each.words) for each in later)
    if terminator not in (";", "\n") or is_status_used or words[0] == "exec":
        return ""
    if is_in_block or is_last:
        return "sequence" if following == "done" else ""  # a loop keeps only its last status
    return "sequence"


def _in_subshell(text: str, subshells: tuple[int, ...], nesting: int) -> Iterator[SimpleCommand]:
    """Yield the commands in nested `text`, none of them certain."""
    if nesting < _MAX_NESTING:
        for inner in _parse(text, nesting + 1):
            yield SimpleCommand(inner.words, False, False, (*subshells, *inner.subshells), inner.is_conditional)


def _statements(text: str, nesting: int) -> tuple[list[_Statement], bool]:
    """Split `text` at its operators. Also return whether its syntax is valid."""
    from checks.commands.shell_tokens import tokenize

    tokens, is_valid = tokenize(text)
    statements: list[_Statement] = []
    words = [""]
    substituted: list[SimpleCommand] = []
    subshells: tuple[int, ...] = ()
    for index, (kind, value) in enumerate(tokens):
        if kind == "text":
            words[-1] += value
        elif kind == "space":
            words.append("")
        elif kind == "operator":
            statements.append(_Statement([_unquote(word) for word in words if word], value, subshells, substituted))
            words = [""]
            substituted = []
            if value == "(":
                subshells += (index,)
            elif value == ")":
                subshells = subshells[:-1]
        elif not re.fullmatch(f"{_OWN_FOLDER}|{_ROOT_FOLDER}", value):  # see expand_idioms
            substituted += _in_subshell(value, (*subshells, index), nesting)
    return statements, is_valid


def _can_ignore_failure(statements: list[_Statement]) -> bool:
    """Whether `set -e` lets a command fail: before `||`, in the background, or in an `&&` list that is not the last."""
    if any(statement.terminator in ("||", "&") for statement in statements):
        return True
    is_in_and_list = False
    has_ended = False
    previous = ""
    for words, terminator, _, _ in statements:
        if words and has_ended:
            return True
        if terminator == "&&":
            is_in_and_list = True
        # A newline right after `&&` or `|` does not end the list.
        elif is_in_and_list and terminator in (";", "\n") and (words or previous == ")"):
            has_ended = True
        previous = terminator
    return False


def _unquote(word: str) -> str:
    pieces = r"""(?s)'([^']*)'|"((?:\\.|[^"\\])*)"|\\\n|\\(.)"""
    return re.sub(pieces, lambda part: part[1] or re.sub(r'\\(["\\$`])', r"\1", part[2] or "") or part[3] or "", word)

"""Finds the simple commands in shell text, without running it. Good enough to learn what a script starts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = r"""(?xs)
    (?P<skip> [ \t\r]+ | \\\n | \#[^\n]* | \(\([^\n]*?\)\) | \[\[\ [^\n]*?\ \]\] )
  | (?P<redirect> \d*(?:<<<|<<-?|>>|>&|<&|>\||[<>]) | &>>? )
  | (?P<operator> && | \|\| | ;; | [;&|()\n] )
  | (?P<word> (?: '[^']*' | "(?:\\.|[^"\\])*" | \\. | \$\((?:[^()]|\([^()]*\))*\) | \$\{[^}]*\} | `[^`]*`
                | [^\s;&|()<>'"\\] )+ )
  | (?P<stray> . )
"""
_HERE_DOCUMENT = r"""(?s)(<<-?[ \t]*['"]?(\w+)['"]?[^\n]*\n).*?^[ \t]*\2$"""
_OPENERS = frozenset(["if", "then", "else", "elif", "while", "until", "do", "!", "{"])
_HEADERS = frozenset(["for", "case", "select", "function", "fi", "done", "esac", "}"])
_CHANGES_LOOKUP = frozenset(["source", ".", "eval", "alias"])
_INSTALLING = frozenset(["install", "sync", "ci", "venv", "enable"])


class SimpleCommand(NamedTuple):
    words: list[str]
    """Unquoted, with leading assignments. Expansions stay as they are written."""
    certain: bool
    """Nothing before it is a condition, and nothing can have changed where programs are found."""
    vital: bool
    """Under `set -e`, nothing after it runs unless it has run and succeeded."""
    depth: int
    """How many subshells enclose it."""


def simple_commands(text: str) -> Iterator[SimpleCommand]:
    words: list[str] = []
    depth, is_target = 0, False
    text = re.sub(_HERE_DOCUMENT, r"\1", text, flags=re.MULTILINE) if "<<" in text else text
    tokens = list(re.finditer(_TOKEN, text + "\n"))
    # `set -e` lets a command fail before `||`, in the background, and in an `&&` list that is not the last.
    shape = "".join(
        token[0] if token.lastgroup == "operator" else "w" * (token.lastgroup == "word") for token in tokens
    )
    is_found_as_usual = True
    vital = not re.search(r"\|\||(?<!&)&(?!&)|&&\n*w[^;\n]*[;\n][^w]*w", shape)
    for token in tokens:
        kind, value = token.lastgroup, token[0]
        if kind == "word":
            if not is_target:
                words.append(_unquoted(value))
            is_target = False
        elif kind == "redirect":
            is_target = True
        elif kind == "operator":
            while words and words[0] in _OPENERS:
                vital = False
                del words[0]
            defines_function = value == "(" and bool(words)
            if defines_function or (words and words[0] in _HEADERS):
                vital = False
            if words and not defines_function and words[0] not in _HEADERS:
                is_found_as_usual = is_found_as_usual and not any(word.startswith("PATH=") for word in words)
                yield SimpleCommand(words, vital and is_found_as_usual, vital and value != "|", depth)
                vital = vital and not _may_skip_the_rest(words)
                is_found_as_usual = is_found_as_usual and not _may_change_lookup(words)
            depth = max(depth + (value == "(") - (value == ")"), 0)
            words = []


def stops_at_failure(text: str) -> bool:
    """Whether a shell that was not started with -e would: the text says so itself, or is a single list."""
    return bool(re.search(r"(?m)^(?:#!\S+|\s*set) +-\w*e|-o errexit", text)) or not re.search(r"[;\n]", text.strip())


def _may_skip_the_rest(words: list[str]) -> bool:
    return words[0] in ("exit", "return") or (words[0] == "set" and any(word.startswith("+") for word in words))


def _may_change_lookup(words: list[str]) -> bool:
    return words[0] in _CHANGES_LOOKUP or not _INSTALLING.isdisjoint(words[1:5])


def _unquoted(word: str) -> str:
    if not any(mark in word for mark in "'\"\\"):
        return word
    pieces = r"""(?s)'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)"""
    return re.sub(pieces, lambda part: part[1] or re.sub(r'\\(["\\$`])', r"\1", part[2] or "") or part[3] or "", word)

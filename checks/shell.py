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
_CHANGES_LOOKUP = frozenset(["source", ".", "eval", "alias", "exit", "return"])
_INSTALLING = frozenset(["install", "sync", "ci", "venv", "enable"])


class SimpleCommand(NamedTuple):
    words: list[str]
    """Unquoted, with leading assignments. Expansions stay as they are written."""
    certain: bool
    """Nothing before it is a condition, and nothing can have changed where programs are found."""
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
    certain = not re.search(r"\|\||(?<!&)&(?!&)|&&\n*w[^;\n]*[;\n][^w]*w", shape)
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
                certain = False
                del words[0]
            defines_function = value == "(" and bool(words)
            if defines_function or (words and words[0] in _HEADERS):
                certain = False
            if words and not defines_function and words[0] not in _HEADERS:
                certain = certain and not any(word.startswith("PATH=") for word in words)
                yield SimpleCommand(words, certain, depth)
                certain = certain and not _may_change_lookup(words)
            depth = max(depth + (value == "(") - (value == ")"), 0)
            words = []


def _may_change_lookup(words: list[str]) -> bool:
    if words[0] == "set":
        return any(word.startswith("+") for word in words)
    return words[0] in _CHANGES_LOOKUP or not _INSTALLING.isdisjoint(words[1:5])


def _unquoted(word: str) -> str:
    if not any(mark in word for mark in "'\"\\"):
        return word
    pieces = r"""(?s)'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)"""
    return re.sub(pieces, lambda part: part[1] or re.sub(r'\\(["\\$`])', r"\1", part[2] or "") or part[3] or "", word)

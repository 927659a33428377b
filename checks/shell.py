"""Finds the simple commands in shell text, without running it. Good enough to learn what a script starts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = r"""(?xs)
    (?P<skip> [ \t\r]+ | \\\n | \#[^\n]* )
  | (?P<redirect> \d*(?:<<<|<<-?|>>|>&|<&|>\||[<>]) | &>>? )
  | (?P<operator> && | \|\| | ;; | [;&|()\n] )
  | (?P<word> (?: '[^']*' | "(?:\\.|[^"\\])*" | \\. | \$\((?:[^()]|\([^()]*\))*\) | \$\{[^}]*\} | `[^`]*`
                | [^\s;&|()<>'"\\] )+ )
  | (?P<stray> . )
"""
_HERE_DOCUMENT = r"""(?s)(<<-?[ \t]*['"]?(\w+)['"]?[^\n]*\n).*?^[ \t]*\2$"""
_OPENERS = frozenset(["if", "then", "else", "elif", "while", "until", "do", "!", "{"])
_HEADERS = frozenset(["for", "case", "select", "function", "fi", "done", "esac", "}"])
_CHANGES_LOOKUP = frozenset(["source", ".", "eval", "alias", "set", "exit", "return"])


class SimpleCommand(NamedTuple):
    words: list[str]
    """Unquoted, with leading assignments. Expansions stay as they are written."""
    certain: bool
    """Nothing before it is a condition, and nothing can have changed where programs are found."""
    depth: int
    """How many subshells enclose it."""


def simple_commands(text: str) -> Iterator[SimpleCommand]:
    words: list[str] = []
    certain, depth, is_target = True, 0, False
    text = re.sub(_HERE_DOCUMENT, r"\1", text, flags=re.MULTILINE) if "<<" in text else text
    for token in re.finditer(_TOKEN, text + "\n"):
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
            if value in ("||", "&") or defines_function or (words and words[0] in _HEADERS):
                certain = False
            if words and not defines_function and words[0] not in _HEADERS:
                certain = certain and not any(word.startswith("PATH=") for word in words)
                yield SimpleCommand(words, certain, depth)
                certain = certain and (words[0] not in _CHANGES_LOOKUP or _only_tightens(words))
            depth = max(depth + (value == "(") - (value == ")"), 0)
            words = []


def _only_tightens(words: list[str]) -> bool:
    return words[0] == "set" and not any(word.startswith("+") for word in words)


def _unquoted(word: str) -> str:
    if not any(mark in word for mark in "'\"\\"):
        return word
    pieces = r"""(?s)'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)"""
    return re.sub(pieces, lambda part: part[1] or re.sub(r'\\(["\\$`])', r"\1", part[2] or "") or part[3] or "", word)

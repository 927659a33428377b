"""A module for each language: its `Reader`, and how its imports lead to files. They load only when needed."""

import posixpath
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from gate.conflicts.code.reader import Reader
    from gate.conflicts.code.resolver import Codebase

_BY_EXTENSION = {
    **dict.fromkeys([".py", ".pyi"], "python.PYTHON"),
    **dict.fromkeys([".js", ".jsx", ".mjs", ".cjs"], "javascript.JAVASCRIPT"),
    **dict.fromkeys([".ts", ".mts", ".cts"], "javascript.TYPESCRIPT"),
    ".tsx": "javascript.TSX",
    ".go": "go.GO",
    ".rs": "rust.RUST",
    ".java": "java.JAVA",
}


class Language(NamedTuple):
    grammar: Callable[[], object]
    reader: "type[Reader]"
    locate: "Callable[[Codebase, str, str, str], list[str] | None]"
    """Given a file, a module that it names and a name: the files that may define it. None for a module from outside."""
    ambient: frozenset[str]
    """The names that are there without a definition: built-ins, and the members that every object has."""
    has_packages: bool = False
    """A file sees the names of the others in its package, and its imports are its own affair."""
    has_submodules: bool = False
    """`a.b` may be a module, though `a` says nothing of it."""
    names_modules: bool = False
    """A module can be used by its name, with no import."""


def language_name(path: str) -> str | None:
    return _BY_EXTENSION.get(posixpath.splitext(path)[1])


def language_of(path: str) -> Language:
    module, _, name = (language_name(path) or "").partition(".")
    language: Language = getattr(import_module(f"{__name__}.{module}"), name)
    return language


def folders_above(path: str) -> list[str]:
    """Each with its slash, the nearest first. The last is the root, which is empty."""
    return [path[: end + 1] for end in range(len(path) - 1, -1, -1) if path[end] == "/"] + [""]

"""Describes a language to the resolver, and finds the language of a file. Each is imported only when needed."""

import posixpath
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol

from gate.conflicts.code.outline import Outline

if TYPE_CHECKING:
    from gate.conflicts.code.reader import Reader
_BY_EXTENSION = {
    **dict.fromkeys([".py", ".pyi"], "python.PYTHON"),
    **dict.fromkeys([".js", ".jsx", ".mjs", ".cjs"], "javascript.JAVASCRIPT"),
    **dict.fromkeys([".ts", ".mts", ".cts"], "javascript.TYPESCRIPT"),
    ".tsx": "javascript.TSX",
    ".go": "go.GO",
    ".rs": "rust.RUST",
    ".java": "java.JAVA",
}


class SourceTree(Protocol):
    """The part of `resolver.Codebase` that a language uses to locate a module."""

    @property
    def files(self) -> dict[str, str]: ...
    @property
    def by_folder(self) -> dict[str, list[str]]: ...
    @property
    def folders(self) -> set[str]: ...
    def ending(self, tail: str) -> list[str]: ...
    def setting(self, path: str, pattern: str) -> str: ...
    def outlines(self, paths: list[str]) -> dict[str, Outline]: ...
    def outline(self, path: str) -> Outline: ...


class Language(NamedTuple):
    grammar: Callable[[], object]
    reader: "type[Reader]"
    locate: Callable[[SourceTree, str, str, str], list[str] | None]
    """Takes a file, a module that it imports and a name. Returns the files that may define it, or None if external."""
    ambient: frozenset[str]
    """The names that exist without a definition: built-ins, and the members that every object has."""
    has_packages: bool = False
    """A file sees the definitions of the other files in its package, but not their imports."""
    has_submodules: bool = False
    """`a.b` may be a module, even if `a` does not import it."""
    names_modules: bool = False
    """A module can be used by its name, with no import."""


def folders_above(path: str) -> list[str]:
    """Return the parent folders, nearest first, each with a trailing slash. The root is the empty string."""
    return [path[: end + 1] for end in range(len(path) - 1, -1, -1) if path[end] == "/"] + [""]


def language_name(path: str) -> str | None:
    return _BY_EXTENSION.get(posixpath.splitext(path)[1])


def language_of(path: str) -> Language:
    module, _, name = (language_name(path) or "").partition(".")
    language: Language = getattr(import_module(f"{__package__}.{module}"), name)
    return language

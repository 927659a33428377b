"""The interface between a language and the resolver."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol

from gate.conflicts.code.outline import Outline

if TYPE_CHECKING:
    from gate.conflicts.code.reader import Reader


class SourceTree(Protocol):
    """The part of `resolver.Codebase` that a language uses to locate a module."""

    @property
    def files(self) -> dict[str, str]: ...
    def ending(self, tail: str) -> list[str]: ...
    def in_folder(self, folder: str) -> list[str]: ...
    def has_folder(self, folder: str) -> bool: ...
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

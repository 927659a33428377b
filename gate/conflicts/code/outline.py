"""What one file defines, imports and refers to, in the same terms for every language."""

from typing import Literal, NamedTuple

Chain = tuple[str, ...]
"""A dotted name, such as `("Cart", "total")`. A first link that starts with `@` is a module, as it was imported."""

Role = Literal["type", "function", "value", "implementation", "signature"]
"""An `implementation` is a member that something else declares, so its removal takes no name away.

A `signature` is one way to call a name that overloads and a field may share: `size()`, `put(_, _)`, or `log(*)`.
"""

UNKNOWN: Chain = ("@?",)


class Definition(NamedTuple):
    line: int
    role: Role
    digest: str
    """Of its text, less white space and its own name, so that it survives a move or a rename."""
    deprecated: bool
    bases: tuple[Chain, ...]
    """Where its other members are found: a type's bases, a value's type, or the type that a function returns."""
    parameters: tuple[str, ...] = ()
    """The words of a function's parameter list."""


class Reference(NamedTuple):
    chain: Chain
    line: int
    within: str
    """The definition that it stands in."""


class Outline(NamedTuple):
    definitions: dict[str, Definition]
    """By qualified name: `Cart.total`."""
    imports: dict[str, tuple[Chain, int]]
    """The names that stand for something else, each with its line."""
    stars: list[Chain]
    """The modules whose every name is imported."""
    references: list[Reference]
    """Never to a local variable. One whose type is plain to see stands as that type."""
    package: str = ""
    open: bool = False
    """It may have names that cannot be read from its text, so none is ever said to be missing from it."""


UNREADABLE = Outline({}, {}, [], [], open=True)

"""What one file defines, imports and refers to, in one form for every language."""

from typing import Literal, NamedTuple

Chain = tuple[str, ...]
"""A dotted name, such as `("Cart", "total")`. A first part that starts with `@` is an imported module."""

Role = Literal["type", "function", "value", "implementation", "signature"]
"""An `implementation` is a member that something else declares, so removing it does not remove the name.

A `signature` is one way to call a name that overloads and a field may share: `size()`, `put(_, _)`, or `log(*)`.
"""

UNKNOWN: Chain = ("@?",)


class Definition(NamedTuple):
    line: int
    role: Role
    digest: str
    """A hash of its text without white space and its own name, so that a move or a rename does not change it."""
    deprecated: bool
    bases: tuple[Chain, ...]
    """Where its other members are found: a type's bases, a value's type, or the type that a function returns."""
    parameters: tuple[str, ...] = ()
    """The words of a function's parameter list."""


class Reference(NamedTuple):
    chain: Chain
    line: int
    within: str
    """The definition that contains the reference."""


class Outline(NamedTuple):
    definitions: dict[str, Definition]
    """By qualified name: `Cart.total`."""
    imports: dict[str, tuple[Chain, int]]
    """Each imported name, with what it refers to and its line."""
    stars: list[Chain]
    """The modules whose every name is imported."""
    references: list[Reference]
    """Excludes local variables. A local with an obvious type is recorded as a reference to that type."""
    package: str = ""
    open: bool = False
    """The file may define names that parsing cannot find, so no name is ever reported as missing from it."""


UNREADABLE = Outline({}, {}, [], [], open=True)

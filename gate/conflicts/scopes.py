"""Parse and validate scopes, and decide whether two of them overlap."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from checks.errors import GateError
from gate.inputs import MAX_LABEL, few, label, one_of
from gate.ledger.scope import Scope

Kind = Literal[
    "symbol", "api", "schema", "config", "infra", "test", "migration", "env", "file", "component", "contract", "domain"
]
Operation = Literal["add", "extend", "modify", "replace", "remove", "rename", "migrate"]
KINDS: tuple[Kind, ...] = get_args(Kind)
OPERATIONS: tuple[Operation, ...] = get_args(Operation)

_FLAT = ("api", "env", "migration")
_NAMING_CODE = {"symbol", "component", "contract"}
_EXTENSION = r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|swift|[ch]|cc|[ch]pp)"
_IN_A_FILE = re.compile(rf"(.+?{_EXTENSION})(?:::?|#)(.+)|(.*/[^:#]*)(?:::?|#)(.+)")
_SEPARATOR = re.compile(r"::|->|[.#:/\\]")
_TYPE_ARGUMENTS = re.compile(r"(?<=\w)(?:::)?(?:<[^<>]*>|\[[^\[\]]*\])")
_GO_RECEIVER = re.compile(r"\((?:\w+ )?\*?([\w.]+)\)[. ](?=\w)")
_IN_A_QUERY = re.compile(r"\?(?:.*&)?[^=&]+$")
_PACKAGE_FILES = ("__init__", "index", "mod")
_MAX_QUALIFIERS = 12


class Shape(NamedTuple):
    """The parsed form of a scope's key."""

    path: tuple[str, ...]
    """The file or folder, if the key has one."""
    module: tuple[str, ...]
    """The path as it is written in an import."""
    names: tuple[str, ...]
    """The names in their original case. All other fields are in lower case."""
    parts: tuple[str, ...]
    """The module, then the names."""


class Overlap(NamedTuple):
    nesting: Literal["same", "contains", "within"]
    """How the first scope relates to the second."""
    certain: bool
    """False if they may only share a name: `Invoice` and `billing.Invoice`."""


def parse_scope(text: str) -> Scope:
    """Parse `KIND:KEY` or `KIND:KEY=OPERATION`. `checked_scopes` validates the result."""
    kind, colon, rest = text.partition(":")
    if not colon:
        hint = f"For example symbol:PaymentService=extend. Kinds: {', '.join(KINDS)}"
        raise GateError("INVALID_INPUT", f"The scope {text[:80]!r} is not KIND:KEY=OPERATION", hint)
    key, equals, operation = rest.rpartition("=")
    is_query_value = operation.strip().lower() not in OPERATIONS and _IN_A_QUERY.search(key[-MAX_LABEL:])
    return Scope(kind, key, operation) if equals and not is_query_value else Scope(kind, rest)


def checked_scopes(scopes: Sequence[Scope], root: Path) -> list[Scope]:
    """Validate scopes, drop duplicates, and make absolute paths relative to the worktree `root`."""
    return list(dict.fromkeys(_checked(scope, root) for scope in few("scopes", scopes)))


def _checked(scope: Scope, root: Path) -> Scope:
    kind = one_of("scope kind", scope.kind, KINDS)
    key = label("A scope's key", scope.key).removeprefix(f"{root}/")
    inferred = scope.operation is None or scope.inferred
    operation = "modify" if inferred else one_of("operation", scope.operation or "", OPERATIONS)
    checked = Scope(kind, key, operation, inferred)
    if not shape(checked).parts or shape(checked).path[:1] == ("..",):
        raise GateError("INVALID_INPUT", f"{checked.name} names nothing in the repository", "Paths start at its root.")
    return checked


def shape(scope: Scope) -> Shape:
    return _shape(scope.kind, scope.key)


@lru_cache(maxsize=1 << 14)
def _shape(kind: str, key: str) -> Shape:
    file, member = "", key
    if kind == "file":
        file, member = re.sub(r"(/\*+)+$", "", key), ""
    elif kind in ("symbol", "test") and (stated := _IN_A_FILE.fullmatch(key)):
        file, member = stated[1] or stated[3], stated[2] or stated[4]
    path = tuple(part for part in posixpath.normpath(file.lower()).split("/") if part not in ("", "."))
    module = [*path[:-1], *(re.sub(rf"(?<=.){_EXTENSION}$", "", last) for last in path[-1:])]
    if len(module) > 1 and module[-1] != path[-1] and module[-1] in _PACKAGE_FILES:
        module.pop()
    if kind in _NAMING_CODE:
        member = _GO_RECEIVER.sub(r"\1.", _without_type_arguments(member))
    pieces = [member] if kind in _FLAT else _SEPARATOR.split(member.removesuffix("()").removesuffix(".*"))
    names = tuple(piece.strip() for piece in pieces if piece.strip())
    return Shape(path, tuple(module), names, (*module, *(name.lower() for name in names)))


def _without_type_arguments(name: str) -> str:
    """Remove type arguments, innermost first: `Repo<List<T>>.find<K>` becomes `Repo.find`."""
    shorter = _TYPE_ARGUMENTS.sub("", name)
    return name if shorter == name else _without_type_arguments(shorter)


def overlap(one: Scope, other: Scope) -> Overlap | None:
    a, b = shape(one), shape(other)
    kinds = {one.kind, other.kind}
    if "file" in kinds:
        if not (a.path and b.path):
            return _by_module(a, b) if "symbol" in kinds else None
        nesting = _nesting((*a.path, *a.names), (*b.path, *b.names))
        return Overlap(nesting, True) if nesting else None
    if len(kinds) > 1 and not kinds <= _NAMING_CODE:
        return None
    if a.path and b.path and a.path[-1] != b.path[-1] and "." in a.path[-1] and "." in b.path[-1]:
        return None
    if nesting := _aligned(a, 0, b, 0):
        outer, inner = (a, b) if nesting == "contains" else (b, a)
        # A lone `user` may be the module that `user.py::Cache` is in, or just as well a function.
        may_be_either = "symbol" in kinds and nesting != "same" and len(outer.parts) == 1 and _is_module(inner, 0)
        return Overlap(nesting, len(kinds) == 1 and not may_be_either)
    if "symbol" in kinds:  # one of them may leave out modules or a class that the other states
        shifts = [*((start, 0) for start in _starts(a)), *((0, start) for start in _starts(b))]
        for start, other_start in sorted(shifts, key=sum):
            if nesting := _aligned(a, start, b, other_start):
                return Overlap(nesting, False)
    return None


def _by_module(a: Shape, b: Shape) -> Overlap | None:
    """Compare a file or folder with a symbol that is qualified by its module: `shop/pay.py` and `shop.pay.Service`."""
    file, symbol = (a, b) if a.path else (b, a)
    depth = len(file.module)
    if symbol.names[:depth] != file.module or len(symbol.names) == 1:
        return None
    is_package_file = depth < len(file.path)  # like __init__.py, it defines only some of the folder's names
    if is_package_file and (len(symbol.names) == depth or _is_module(symbol, depth)):
        return None
    return Overlap("contains" if file is a else "within", not is_package_file)


def _aligned(a: Shape, start: int, b: Shape, other_start: int) -> Literal["same", "contains", "within"] | None:
    nesting = _nesting(a.parts[start:], b.parts[other_start:])
    shared = min(len(a.parts) - start, len(b.parts) - other_start)
    # The class `Payment` does not contain the module `payment`, though case is otherwise ignored.
    if nesting == "contains" and _is_module(b, other_start + shared - 1) and a.names[-1][0].isupper():
        return None
    if nesting == "within" and _is_module(a, start + shared - 1) and b.names[-1][0].isupper():
        return None
    return nesting


def _is_module(scope: Shape, position: int) -> bool:
    here, *later = scope.names[max(position - len(scope.module), 0) :]
    return position < len(scope.module) or (here.islower() and any(name[0].isupper() for name in later))


def _nesting(a: Sequence[str], b: Sequence[str]) -> Literal["same", "contains", "within"] | None:
    if a[: len(b)] != b[: len(a)]:
        return None
    if len(a) == len(b):
        return "same"
    return "contains" if len(a) < len(b) else "within"


def _starts(scope: Shape) -> range:
    return range(max(1, len(scope.parts) - _MAX_QUALIFIERS), len(scope.parts))


def tails(scope: Scope) -> list[tuple[str, ...]]:
    """Return the shorter forms of a symbol: `Invoice.total` and `total` for `billing.Invoice.total`."""
    whole = shape(scope)
    return [whole.parts[start:] for start in _starts(whole)] if scope.kind == "symbol" else []


def overlaps(ones: Iterable[Scope], others: Iterable[Scope]) -> Iterator[tuple[Scope, Scope, Overlap]]:
    """Yield every overlapping pair. An index of name parts avoids comparing all pairs."""
    by_head: dict[str, list[Scope]] = {}
    by_part: dict[str, list[Scope]] = {}
    for other in others:
        by_head.setdefault(shape(other).parts[0], []).append(other)
        for part in shape(other).parts:
            by_part.setdefault(part, []).append(other)
    for one in ones:
        head, *rest = shape(one).parts
        near = [*by_part.get(head, ()), *(each for part in rest for each in by_head.get(part, ()))]
        for other in dict.fromkeys(near):
            if found := overlap(one, other):
                yield one, other, found

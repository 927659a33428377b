"""Walks a syntax tree into an outline. Each language adds its tables, and an `on_<node type>` for special nodes.

If in doubt, a reference is omitted: a name that is bound anywhere in a function is local in all of it.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import ClassVar

from tree_sitter import Node

from gate.conflicts.code.outline import Chain, Definition, Outline, Reference, Role

DEPRECATED = re.compile(
    r"(?m)^\W*(?:Deprecated|DEPRECATED)\b"  # in lower case it may be a parameter's name, or part of a wrapped sentence
    r"|\.\. deprecated::|@(?:\w+\.)*[Dd]eprecated\b|\A\W*deprecated\b|\A.{0,80}\bis deprecated\b"
)


def text(node: Node | None, field: str | None = None) -> str:
    """Return the source text of a node, or of one of its fields."""
    node = node.child_by_field_name(field) if node and field else node
    return (node.text or b"").decode(errors="replace") if node else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def children(node: Node, field: str) -> list[Node]:
    child = node.child_by_field_name(field)
    return child.named_children if child else []


class Frame:
    def __init__(self) -> None:
        self.locals: dict[str, Chain | None] = {}
        self.references: list[Reference] = []
        self.optional: set[Chain] = set()
        """The names whose existence the code tests before it uses them."""

    def required_references(self) -> list[Reference]:
        optional = self.optional
        return [each for each in self.references if not any(each.chain[: len(chain)] == chain for chain in optional)]


class Reader:
    NAMES: ClassVar[set[str]] = {"identifier", "type_identifier"}
    ACCESS: ClassVar[dict[str, tuple[str, str]]] = {}
    """The nodes that are `owner.member`, with the fields of those two."""
    THROUGH: ClassVar[dict[str, str | None]] = {}
    """The nodes that have the members of one child, such as a call: its field, or None for the first."""
    SKIPPED: ClassVar[set[str]] = set()
    BINDS: ClassVar[dict[str, str]] = {}
    """The nodes that bind locals, with the field that has the pattern."""
    NOT_BOUND: ClassVar[set[str]] = {"type"}
    """The fields of a pattern that contain expressions."""
    LABELS: ClassVar[dict[str, str]] = {}
    """The nodes with a field that looks like a name but refers to nothing, such as a keyword argument's."""
    WRAPPERS: ClassVar[set[str]] = set()
    """The nodes that wrap a definition, so that its comments precede the wrapper."""

    def __init__(self) -> None:
        self.definitions: dict[str, Definition] = {}
        self.imports: dict[str, tuple[Chain, int]] = {}
        self.stars: list[Chain] = []
        self.package = ""
        self.open = False
        self.owner: Chain = ()
        """The type whose body is being read."""
        self.frames = [Frame()]
        self._within = ""
        self._handlers: dict[str, Callable[[Node], None]] = {
            name[3:]: getattr(self, name) for name in dir(self) if name.startswith("on_")
        }

    def read(self, root: Node) -> Outline:
        self.visit(root)
        references = list(dict.fromkeys(self.frames[0].required_references()))
        self.open |= root.has_error
        return Outline(self.definitions, self.imports, self.stars, references, self.package, self.open)

    @property
    def is_local(self) -> bool:
        return len(self.frames) > 1

    def visit(self, node: Node | None) -> None:
        if node is None or (kind := node.type) in self.SKIPPED:
            return
        if handler := self._handlers.get(kind):
            handler(node)
        elif kind in self.NAMES or kind in self.ACCESS:
            self.access(node)
        elif kind in self.BINDS:
            for pattern in node.children_by_field_name(self.BINDS[kind]):
                self.bind_pattern(pattern)
            self.visit_children(node, self.BINDS[kind])
        else:
            self.visit_children(node, self.LABELS.get(kind))

    def visit_children(self, node: Node, except_field: str | None = None) -> None:
        skipped = {child.id for child in node.children_by_field_name(except_field)} if except_field else ()
        for child in node.named_children:
            if child.id not in skipped:
                self.visit(child)

    def access(self, node: Node) -> None:
        self.refer(self.chain(node), node)
        while node.type in self.ACCESS and (owner := node.child_by_field_name(self.ACCESS[node.type][0])):
            node = owner
        if node.type not in self.NAMES and node.type not in self.ACCESS:
            self.visit(node)

    def chain(self, node: Node | None) -> Chain | None:
        """Return the dotted name that an expression or a type reduces to, if any."""
        if node is None:
            return None
        if node.type in self.NAMES:
            return (text(node),)
        if node.type in self.ACCESS:
            owner, member = map(node.child_by_field_name, self.ACCESS[node.type])
            start = self.chain(owner)
            return (*start, text(member)) if start else None
        if node.type in self.THROUGH and node.named_child_count:
            field = self.THROUGH[node.type]
            return self.chain(node.child_by_field_name(field) if field else node.named_children[0])
        return None

    def refer(self, chain: Chain | None, node: Node) -> None:
        if chain:
            self.frames[-1].references.append(Reference(chain, line_of(node), self._within))

    def mark_optional(self, chain: Chain | None) -> None:
        if chain:
            self.frames[-1].optional.add(chain)

    def refer_to_members(self, owner: Chain | None, names: Iterable[Node | None]) -> None:
        """Record a reference to each named member of `owner`, as for the keys of a struct literal."""
        if owner:
            for name in filter(None, names):
                self.refer((*owner, text(name)), name)

    def bind(self, name: str, target: Chain | None = None) -> None:
        """Bind a local name. If it is bound to two different targets, its target is unknown."""
        known = self.frames[-1].locals
        known[name] = target if known.get(name, target) == target else None

    def bind_pattern(self, node: Node) -> None:
        if self.is_variable(node):
            self.variable(node, node, None)
        elif node.type in self.ACCESS or node.type in self.NAMES:
            self.visit(node)
        else:
            for number, child in enumerate(node.named_children):
                if node.field_name_for_named_child(number) in self.NOT_BOUND:
                    self.visit(child)
                else:
                    self.bind_pattern(child)

    def is_variable(self, node: Node) -> bool:
        return node.type == "identifier"

    def variable(self, name: Node, declaration: Node, of_type: Chain | None) -> None:
        self.define(text(name), declaration, "value", [of_type] if of_type else ())

    def declare(self, node: Node, pattern_field: str, value_field: str = "value", of_type: Node | None = None) -> None:
        """Read `pattern: type = value`. A single variable takes its type from the annotation or the value."""
        patterns = node.children_by_field_name(pattern_field)
        if len(patterns) == 1 and self.is_variable(patterns[0]):
            stated = self.chain(of_type or node.child_by_field_name("type"))
            self.variable(patterns[0], node, stated or self.chain(node.child_by_field_name(value_field)))
        else:
            for pattern in patterns:
                self.bind_pattern(pattern)
        self.visit_children(node, pattern_field)

    def imported(self, name: str, chain: Chain, node: Node) -> None:
        self.refer(chain, node)
        if self.is_local:
            self.bind(name, chain)
        elif self.owner:
            self.define(name, node, "value", [chain])
        elif chain != (name,):
            self.imports.setdefault(name, (chain, line_of(node)))

    def define(self, name: str, node: Node, role: Role, bases: Iterable[Chain] = ()) -> None:
        if self.is_local:
            self.bind(name, next(iter(bases), None) if role == "value" else None)
        else:
            self.define_in(self.owner, name, node, role, bases)

    def define_in(self, owner: Chain, name: str, node: Node, role: Role, bases: Iterable[Chain] = ()) -> None:
        qualified = ".".join((*owner, name))
        body = b"".join((node.text or b"").replace(name.encode(), b"").split())
        function = node.child_by_field_name("value") or node
        parameters = tuple(re.findall(r"\w+", text(function, "parameters")))
        new = Definition(line_of(node), role, "", self.is_deprecated(node), tuple(bases), parameters)
        if earlier := self.definitions.get(qualified):  # an overload, or another branch of an `if`
            body += earlier.digest.encode()
            agreed = earlier.bases if earlier.bases == new.bases or earlier.role == "type" else ()
            new = earlier._replace(deprecated=earlier.deprecated and new.deprecated, bases=agreed)
        self.definitions[qualified] = new._replace(digest=hashlib.blake2b(body, digest_size=8).hexdigest())

    def amend(self, owner: Chain, *, base: Chain | None = None, deprecated: bool = False) -> None:
        """Add a base or a deprecation found in a type's body to its definition."""
        if known := self.definitions.get(".".join(owner)):
            bases = (*known.bases, base) if base else known.bases
            self.definitions[".".join(owner)] = known._replace(bases=bases, deprecated=known.deprecated or deprecated)

    def is_deprecated(self, node: Node) -> bool:
        return any(DEPRECATED.search(text(note)) for note in self.notes(node))

    def notes(self, node: Node) -> Iterator[Node]:
        """Yield the comments, decorators and attributes directly above a definition."""
        while True:
            below, above = node, node.prev_named_sibling
            while above and ("comment" in above.type or above.type in ("decorator", "attribute_item")):
                before = above.prev_named_sibling
                trails_code = before and before.end_point[0] == above.start_point[0] and before.end_point[1]
                if trails_code or above.end_point[0] + 1 < below.start_point[0]:
                    return
                yield above
                below, above = above, before
            if not node.parent or node.parent.type not in self.WRAPPERS:
                return
            node = node.parent

    def function(self, node: Node, name: str | None, returns: Node | None = None, role: Role = "function") -> None:
        """Define a function if it has a name, and read its body in a new scope."""
        if name:
            self.define(name, node, role, filter(None, [self.chain(returns)]))
        with self.scope(name):
            self.enter_function(node)
            self.visit_children(node, "name")

    def enter_function(self, node: Node) -> None:
        """Bind a function's implicit locals, such as `this`."""

    @contextmanager
    def scope(self, name: str | None = None) -> Iterator[None]:
        outer = self._within
        if name and not self.is_local:
            self._within = ".".join((*self.owner, name))
        self.frames.append(frame := Frame())
        yield
        self.frames.pop()
        self._within = outer
        for reference in frame.required_references():
            chain: Chain | None = reference.chain
            followed = set()
            while chain and chain[0] in frame.locals:
                root, target = chain[0], frame.locals[chain[0]]
                # A bare variable adds nothing to the reference that gave it its type.
                usable = target and root not in followed and (len(chain) > 1 or target[0][0] == "@")
                chain = (*target, *chain[1:]) if target and usable else None
                followed.add(root)
            if chain:
                self.frames[-1].references.append(reference._replace(chain=chain))

    @contextmanager
    def members_of(self, name: str) -> Iterator[None]:
        """Treat definitions in this block as members of the type, or as locals if the type is inside a function."""
        outer = self.owner
        if self.is_local:
            self.owner = ()
            with self.scope():
                yield
        else:
            self.owner = (*outer, name)
            yield
        self.owner = outer

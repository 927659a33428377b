"""Reads Java source and locates its imports."""

from collections.abc import Iterator
from typing import ClassVar

import tree_sitter_java
from tree_sitter import Node

from gate.conflicts.code.languages.base import Language, SourceTree
from gate.conflicts.code.outline import UNKNOWN, Chain, Outline, Reference
from gate.conflicts.code.reader import Reader, children, text

_AMBIENT = """
    Exception Math Module Object Process Record Runnable String System Thread
    clone compareTo equals finalize getClass hashCode name ordinal toString valueOf values
"""


class JavaReader(Reader):
    NAMES: ClassVar = {"identifier", "type_identifier", "this"}
    ACCESS: ClassVar = {"field_access": ("object", "field"), "scoped_identifier": ("scope", "name")}
    THROUGH: ClassVar = {"object_creation_expression": "type", "generic_type": None, "parenthesized_expression": None}
    SKIPPED: ClassVar = {"line_comment", "block_comment", "module_declaration", "break_statement", "continue_statement"}
    BINDS: ClassVar = dict.fromkeys(["catch_formal_parameter", "instanceof_expression"], "name")
    LABELS: ClassVar = {"element_value_pair": "key"}
    WRAPPERS: ClassVar = {"field_declaration", "constant_declaration"}

    def chain(self, node: Node | None) -> Chain | None:
        if node and node.type == "method_invocation":
            receiver, name = node.child_by_field_name("object"), text(node, "name")
            start = self.chain(receiver) if receiver else ("this",)
            return (*start, name) if start else None
        if node and node.type == "scoped_type_identifier":
            return _qualified(text(node))
        return None if text(node) == "var" else super().chain(node)

    def on_package_declaration(self, node: Node) -> None:
        self.package = text(node.named_children[-1])

    def on_import_declaration(self, node: Node) -> None:
        chain = _qualified(text(node.named_children[0]))
        self.open |= chain[0].startswith("@lombok")
        if node.named_children[-1].type == "asterisk":
            self.stars.append(chain)
        else:
            self.imported(chain[-1], chain, node)

    def on_annotation(self, node: Node) -> None:
        self.open |= text(node, "name").startswith("lombok.")
        self.visit_children(node)

    on_marker_annotation = on_annotation

    def on_class_declaration(self, node: Node) -> None:
        name = text(node, "name")
        kinds = ("superclass", "super_interfaces", "extends_interfaces")
        clauses = [each for each in node.named_children if each.type in kinds]
        listed = [part for clause in clauses for part in clause.named_children]
        bases = [base for part in listed for base in (part.named_children if part.type == "type_list" else [part])]
        self.define(name, node, "type", [self.chain(base) or UNKNOWN for base in bases])
        with self.members_of(name):
            self.visit_children(node, "name")
            for each in children(node, "parameters"):  # a record has a method for each
                if component := text(each, "name"):
                    self.define(_signature(component, None), each, "signature")

    on_interface_declaration = on_enum_declaration = on_class_declaration
    on_record_declaration = on_annotation_type_declaration = on_class_declaration

    def on_object_creation_expression(self, node: Node) -> None:
        for part in node.named_children:
            if part.type == "class_body":  # of an anonymous class
                with self.scope(), self.members_of(""):
                    self.visit(part)
            else:
                self.visit(part)

    def on_method_declaration(self, node: Node) -> None:
        name = None if self.is_local else text(node, "name")
        self.function(node, name, node.child_by_field_name("type"))
        if name:
            self.define(_signature(name, node.child_by_field_name("parameters")), node, "signature")

    on_annotation_type_element_declaration = on_method_declaration

    def on_constructor_declaration(self, node: Node) -> None:
        with self.scope("<init>"):
            self.enter_function(node)
            self.visit_children(node, "name")

    on_compact_constructor_declaration = on_static_initializer = on_lambda_expression = on_constructor_declaration

    def enter_function(self, node: Node) -> None:
        if node.type != "lambda_expression":
            self.bind("this", self.owner or None)
        elif (parameters := node.child_by_field_name("parameters")) and parameters.type != "formal_parameters":
            self.bind_pattern(parameters)

    def on_enum_constant(self, node: Node) -> None:
        self.function(node, text(node, "name"), role="value")

    def on_variable_declarator(self, node: Node) -> None:
        self.declare(node, "name", of_type=node.parent.child_by_field_name("type") if node.parent else None)

    def on_formal_parameter(self, node: Node) -> None:
        self.declare(node, "name", value_field="type")

    on_enhanced_for_statement = on_resource = on_formal_parameter

    def on_method_invocation(self, node: Node) -> None:
        receiver, name = node.child_by_field_name("object"), text(node, "name")
        if chain := self.chain(node):
            self.refer(chain, node)
            self.refer((*chain[:-1], _signature(name, node.child_by_field_name("arguments"))), node)
        if not receiver and name in self.imports:
            self.refer((name,), node)
        self.visit_children(node, "name")

    def on_method_reference(self, node: Node) -> None:
        owner, *member = node.named_children
        self.refer((*start, *map(text, member[-1:])) if (start := self.chain(owner)) else None, node)

    def on_scoped_type_identifier(self, node: Node) -> None:
        self.refer(self.chain(node), node)

    def read(self, root: Node) -> Outline:
        outline = super().read(root)
        return outline._replace(references=[each._replace(chain=self._in_class(each)) for each in outline.references])

    def _in_class(self, reference: Reference) -> Chain:
        """Qualify a bare name or call with the enclosing class that defines it, innermost first."""
        owner = tuple(reference.within.split(".")[:-1])
        chain = reference.chain
        bare = chain[len(owner) :] if len(chain) > len(owner) and chain[: len(owner)] == owner else chain
        for end in range(len(owner), 0, -1):
            if ".".join((*owner[:end], bare[0])) in self.definitions:
                return (*owner[:end], *bare)
            if (around := self.definitions.get(".".join(owner[:end]))) and around.bases:
                break  # it may be inherited, which takes precedence over outer classes
        return chain

    def notes(self, node: Node) -> Iterator[Node]:
        yield from super().notes(node)
        declaration = node.parent if node.type == "variable_declarator" and node.parent else node
        for modifiers in (each for each in declaration.named_children[:1] if each.type == "modifiers"):
            yield from modifiers.named_children


def _signature(name: str, listed: Node | None) -> str:
    """Return the signature of a declaration or a call. Only the parameter count distinguishes overloads."""
    kinds = [each.type for each in listed.named_children] if listed else []
    blanks = ["_" for kind in kinds if kind not in ("line_comment", "block_comment", "receiver_parameter")]
    return f"{name}({'*' if 'spread_parameter' in kinds else ', '.join(blanks)})"


def _qualified(name: str) -> Chain:
    """Split a qualified name. By convention, the package ends before the first capitalized part."""
    parts = name.split(".")
    end = next((number for number, part in enumerate(parts) if part[:1].isupper()), len(parts))
    return (f"@{'.'.join(parts[:end])}", *parts[end:]) if end else tuple(parts)


def locate(code: SourceTree, file: str, module: str, name: str) -> list[str] | None:
    package = module or code.outline(file).package
    candidates = code.outlines(code.ending(f"{package.replace('.', '/')}/{name}.java".lstrip("/")))
    if found := [path for path, outline in candidates.items() if outline.package == package or outline.open]:
        return found
    return None if module else []


JAVA = Language(tree_sitter_java.language, JavaReader, locate, frozenset(_AMBIENT.split()), has_packages=True)

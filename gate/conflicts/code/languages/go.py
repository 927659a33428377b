"""Reads Go source and locates its imports."""

import posixpath
import re
from typing import ClassVar

import tree_sitter_go
from tree_sitter import Node

from gate.conflicts.code.languages.base import Language, SourceTree
from gate.conflicts.code.outline import UNKNOWN
from gate.conflicts.code.reader import Reader, children, text

_AMBIENT = "any append cap clear close comparable copy delete error init len make max min new panic print println _"


class GoReader(Reader):
    NAMES: ClassVar = {"identifier", "type_identifier", "package_identifier"}
    ACCESS: ClassVar = {"selector_expression": ("operand", "field"), "qualified_type": ("package", "name")}
    THROUGH: ClassVar = {
        "call_expression": "function",
        "unary_expression": "operand",
        **dict.fromkeys(["composite_literal", "generic_type", "parameter_declaration"], "type"),
        **dict.fromkeys(["pointer_type", "expression_list", "parameter_list", "type_elem"]),
    }
    SKIPPED: ClassVar = {"comment"}
    BINDS: ClassVar = {
        **dict.fromkeys(["range_clause", "receive_statement"], "left"),
        **dict.fromkeys(["variadic_parameter_declaration", "type_parameter_declaration"], "name"),
        "type_switch_statement": "alias",
    }
    WRAPPERS: ClassVar = {"type_declaration", "const_declaration", "var_declaration"}

    def on_package_clause(self, node: Node) -> None:
        self.package = text(node.named_children[0])

    def on_import_spec(self, node: Node) -> None:
        module, name = text(node, "path")[1:-1], text(node, "name")
        if name == ".":
            self.stars.append((f"@{module}",))
        else:
            self.imported(name or posixpath.basename(re.sub(r"[/.]v\d+$", "", module)), (f"@{module}",), node)

    def on_function_declaration(self, node: Node) -> None:
        self.function(node, text(node, "name"), node.child_by_field_name("result"))

    on_func_literal = on_function_type = on_method_elem = on_function_declaration

    def on_method_declaration(self, node: Node) -> None:
        with self.members_of((self.chain(node.child_by_field_name("receiver")) or ("?",))[0]):
            self.on_function_declaration(node)

    def on_type_spec(self, node: Node) -> None:
        name, shape = text(node, "name"), node.child_by_field_name("type")
        self.define(name, node, "type", filter(None, [self.chain(shape)]))
        with self.members_of(name):
            self.visit(shape)

    on_type_alias = on_type_spec

    def on_field_declaration(self, node: Node) -> None:
        names, of_type = node.children_by_field_name("name"), self.chain(node.child_by_field_name("type"))
        if self.owner and not self.is_local:
            for name in [text(each) for each in names] or (of_type or ())[-1:]:
                self.define(name, node, "value", [of_type] if of_type else ())
            if not names:
                self.amend(self.owner, base=of_type or UNKNOWN)
        self.visit_children(node)

    def on_interface_type(self, node: Node) -> None:
        for element in node.named_children:
            if element.type == "type_elem":
                self.amend(self.owner, base=self.chain(element) or UNKNOWN)
            if self.owner or element.type != "method_elem":
                self.visit(element)

    def on_var_spec(self, node: Node) -> None:
        self.declare(node, "name")

    on_const_spec = on_parameter_declaration = on_var_spec

    def on_short_var_declaration(self, node: Node) -> None:
        right = node.child_by_field_name("right")
        for number, name in enumerate(children(node, "left")):
            self.bind(text(name), None if number else self.chain(right))
        self.visit(right)

    def on_composite_literal(self, node: Node) -> None:
        self._refer_to_fields(node.child_by_field_name("type"), node.child_by_field_name("body"))
        self.visit_children(node)

    def _refer_to_fields(self, of_type: Node | None, body: Node | None) -> None:
        """Record the fields in `T{X: 1}`, and in the elements of `[]T{{X: 1}}`, whose type is implicit."""
        if not of_type or not body or body.type != "literal_value":
            return
        keys = (each.child_by_field_name("key") for each in body.named_children)
        self.refer_to_members(self.chain(of_type), (key for key in keys if text(key).isidentifier()))
        if inner := of_type.child_by_field_name("element") or of_type.child_by_field_name("value"):
            for element in body.named_children:
                value = element.child_by_field_name("value") or element
                self._refer_to_fields(inner, next(iter(value.children), None))

    def on_keyed_element(self, node: Node) -> None:
        """Skip a bare key, which is usually a struct field."""
        self.visit_children(node, "key" if text(node, "key").isidentifier() else None)


def locate(code: SourceTree, file: str, module: str, _name: str) -> list[str] | None:
    if not module:
        siblings = [path for path in code.by_folder.get(posixpath.dirname(file), ()) if path.endswith(".go")]
        package = code.outline(file).package
        return [path for path, outline in code.outlines(siblings).items() if outline.package in (package, "")]
    declared = {code.setting(path, r'(?m)^module\s+"?([^\s"]+)'): path for path in code.ending("go.mod")}
    for name in sorted(filter(None, declared), key=len, reverse=True):
        if f"{module}/".startswith(f"{name}/"):
            folder = (posixpath.dirname(declared[name]) + module[len(name) :]).strip("/")
            return [path for path in code.by_folder.get(folder, ()) if re.search(r"(?<!_test)\.go$", path)] or None
    return None


GO = Language(tree_sitter_go.language, GoReader, locate, frozenset(_AMBIENT.split()), has_packages=True)

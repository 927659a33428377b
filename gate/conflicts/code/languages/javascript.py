"""Reads JavaScript and TypeScript source and locates its imports, for ES modules and CommonJS."""

import posixpath
import re
from typing import ClassVar

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from gate.conflicts.code.languages.base import Language, SourceTree, folders_above
from gate.conflicts.code.outline import UNKNOWN, Chain
from gate.conflicts.code.reader import Reader, children, text

_EXTENSIONS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")
_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
# Globals that projects often import or polyfill. Removing such an import breaks nothing.
_AMBIENT = """
    AbortController AbortSignal Array Awaited Blob Buffer Error Event EventTarget File FormData Headers Map Object Omit
    Date Iterable Iterator JSON Math Number Partial Pick Readonly Record RegExp String TypeError XMLHttpRequest
    Promise ReadableStream Request Response Set Symbol TextDecoder TextEncoder TransformStream URL URLSearchParams
    WeakMap WebSocket WritableStream React __dirname __filename afterAll afterEach atob beforeAll beforeEach btoa
    clearTimeout console constructor crypto describe document expect fetch globalThis hasOwnProperty it jest performance
    process queueMicrotask require setImmediate setTimeout structuredClone test toString valueOf vi window
"""


class ScriptReader(Reader):
    NAMES: ClassVar = {"identifier", "type_identifier", "shorthand_property_identifier", "this"}
    ACCESS: ClassVar = {"member_expression": ("object", "property"), "nested_type_identifier": ("module", "name")}
    THROUGH: ClassVar = {
        "call_expression": "function",
        "new_expression": "constructor",
        "generic_type": "name",
        **dict.fromkeys(["type_annotation", "await_expression", "non_null_expression", "parenthesized_expression"]),
    }
    SKIPPED: ClassVar = {"comment", "jsx_closing_element"}
    BINDS: ClassVar = {"catch_clause": "parameter", "for_in_statement": "left"}
    NOT_BOUND: ClassVar = {"type", "right", "key"}
    LABELS: ClassVar = {"index_signature": "name", "type_predicate": "name"}
    WRAPPERS: ClassVar = {"export_statement", "lexical_declaration", "variable_declaration", "expression_statement"}

    def chain(self, node: Node | None) -> Chain | None:
        if node and node.type == "call_expression" and text(node, "function") in ("require", "import"):
            module = re.fullmatch(r"""\(\s*["']([^"']+)["']\s*\)""", text(node, "arguments"))
            return (f"@{module[1]}",) if module else None
        return super().chain(node)

    def is_variable(self, node: Node) -> bool:
        return node.type in ("identifier", "shorthand_property_identifier_pattern")

    def on_import_statement(self, node: Node) -> None:
        module = _source(node)
        self.refer(module, node)
        clauses = [each for each in node.named_children if each.type == "import_clause"]
        for part in (part for clause in clauses for part in clause.named_children):
            if part.type == "identifier":
                self.imported(text(part), (*module, "default"), part)
            elif part.type == "namespace_import":
                self.imported(text(part.named_children[-1]), module, part)
            else:
                self._specifiers(part, module)
        for clause in (each for each in node.named_children if each.type == "import_require_clause"):
            self.imported(text(clause.named_children[0]), _source(clause), clause)

    def on_export_statement(self, node: Node) -> None:
        module, words = _source(node), [each.type for each in node.children]
        declared = node.child_by_field_name("declaration") or node.child_by_field_name("value")
        if "default" in words and declared:
            self._export("default", declared.child_by_field_name("name") or declared, node)
        self.open |= "=" in words
        if "*" in words:
            self.stars.append(module)
        for part in node.named_children:
            if part.type == "export_clause":
                self._specifiers(part, module)
            elif part.type == "namespace_export":
                self.imported(text(part.named_children[-1]), module, part)
            else:
                self.visit(part)

    def _specifiers(self, listing: Node, module: Chain) -> None:
        for each in listing.named_children:
            if name := text(each, "name"):
                self.imported(text(each, "alias") or name, (*module, name), each)

    def _export(self, name: str, value: Node | None, node: Node) -> None:
        if value and value.type in self.NAMES:
            self.imported(name, (text(value),), node)
        else:
            self.define(name, node, "function" if value and value.type in _FUNCTIONS else "value")

    def on_assignment_expression(self, node: Node) -> None:
        left, value = node.child_by_field_name("left"), node.child_by_field_name("right")
        target = self.chain(left) or ()
        self.visit(left.child_by_field_name("object") if left and left.type == "member_expression" else left)
        self.visit(value)
        if len(target) == 2 and target[0] == "this" and self.owner:
            self.define_in(self.owner, target[1], node, "value")
        elif target[-2:-1] == ("exports",):
            if not (value and text(value) == target[-1]):
                self.define_in((), target[-1], node, "function")
        elif target[1:2] == ("prototype",) and len(target) == 3:
            self.define_in(target[:1], target[2], node, "function")
        elif target == ("module", "exports") and value:
            self.imports.setdefault("default", (UNKNOWN, 0))
            self.open |= value.type != "object" or self.is_local
            for entry in value.named_children if value.type == "object" else ():
                self.open |= entry.type == "spread_element"
                if key := entry.child_by_field_name("key") or entry.child_by_field_name("name"):
                    self._export(text(key).strip("\"'"), entry.child_by_field_name("value"), entry)

    def on_unary_expression(self, node: Node) -> None:
        asked = node.child_by_field_name("argument")
        if text(node, "operator") == "typeof" and asked and asked.type != "call_expression":
            chain = self.chain(asked)
            if chain and chain[0] in self.imports and len(chain) == 1:
                source = self.imports[chain[0]][0]
                self.frames[0].optional |= {chain, source} if len(source) > 1 else set()
            elif chain and len(chain) > 1:
                self.mark_optional(chain)
        self.visit_children(node)

    def on_binary_expression(self, node: Node) -> None:
        left, operator, right = map(node.child_by_field_name, ("left", "operator", "right"))
        if text(operator) == "in" and left and left.type == "string" and (owner := self.chain(right)):
            self.mark_optional((*owner, text(left)[1:-1]))
        elif text(operator) == "&&":
            self._note_existence_test(left, right)
        self.visit_children(node)

    def on_if_statement(self, node: Node) -> None:
        self._note_existence_test(node.child_by_field_name("condition"), node.child_by_field_name("consequence"))
        self.visit_children(node)

    on_ternary_expression = on_if_statement

    def _note_existence_test(self, condition: Node | None, then: Node | None) -> None:
        """Mark `lib.old` as optional in `if (lib.old) lib.old()`. A plain `if (user.active)` needs its field."""
        tested = text(condition).removeprefix("(").removesuffix(")")
        if re.fullmatch(r"[\w$]+(\.[\w$]+)+", tested) and f"{tested}(" in text(then):
            self.mark_optional(self.chain(condition))

    def on_call_expression(self, node: Node) -> None:
        """Read a call. Calls such as `Object.assign(exports, ...)` add names that parsing cannot find."""
        arguments = children(node, "arguments")
        if any(each.type in ("?.", "optional_chain") for each in node.children):
            self.mark_optional(self.chain(node))
        if arguments and text(node, "function").startswith("Object."):
            target = self.chain(arguments[0]) or ()
            self.open |= "exports" in target
            if target == ("this",) or "prototype" in target:
                self.amend(self.owner or target[:1], base=UNKNOWN)
        self.visit_children(node)

    def on_variable_declarator(self, node: Node) -> None:
        pattern, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        source = self.chain(value)
        if pattern and source and source[0][0] == "@" and pattern.type in ("identifier", "object_pattern"):
            if pattern.type == "identifier":
                self.imported(text(pattern), source, node)
            for entry in pattern.named_children:
                key, local = entry.child_by_field_name("key") or entry, entry.child_by_field_name("value") or entry
                if self.is_variable(local):
                    self.imported(text(local), (*source, text(key)), entry)
                else:
                    self.bind_pattern(entry)
        elif pattern and value and value.type in _FUNCTIONS and pattern.type == "identifier":
            self.function(node, text(pattern))
        else:
            self.declare(node, "name")

    def on_function_declaration(self, node: Node) -> None:
        self.function(node, text(node, "name"), node.child_by_field_name("return_type"))

    on_generator_function_declaration = on_function_signature = on_function_declaration

    def on_method_definition(self, node: Node) -> None:
        if node.parent and node.parent.type in ("class_body", "interface_body"):
            self.on_function_declaration(node)
        else:
            self.function(node, None)

    on_method_signature = on_abstract_method_signature = on_method_definition

    def on_arrow_function(self, node: Node) -> None:
        self.function(node, None)

    on_function_expression = on_generator_function = on_function_type = on_call_signature = on_arrow_function
    on_for_statement = on_arrow_function

    def on_statement_block(self, node: Node) -> None:
        if self.is_local or (node.parent and node.parent.type == "internal_module"):
            self.visit_children(node)
        else:
            self.function(node, None)

    def enter_function(self, node: Node) -> None:
        is_method = node.parent and node.parent.type == "class_body"
        if is_method or node.type in ("function_declaration", "function_expression", "method_definition"):
            self.bind("this", self.owner if is_method and self.owner else None)
        if node.type == "function_expression":
            self.bind(text(node, "name"))
        if lone := node.child_by_field_name("parameter"):
            self.bind(text(lone))

    def on_formal_parameters(self, node: Node) -> None:
        for parameter in node.named_children:
            if pattern := parameter.child_by_field_name("pattern"):
                self.declare(parameter, "pattern")
                is_field = any(each.type in ("accessibility_modifier", "readonly") for each in parameter.children)
                if self.owner and is_field:
                    of_type = self.chain(parameter.child_by_field_name("type"))
                    self.define_in(self.owner, text(pattern), parameter, "value", [of_type] if of_type else ())
            else:
                self.bind_pattern(parameter)

    def on_type_parameter(self, node: Node) -> None:
        if self.is_local:
            self.bind(text(node, "name"))
        self.visit_children(node, "name")

    def on_class_declaration(self, node: Node) -> None:
        name = text(node, "name")
        if not name or node.type == "class":
            with self.scope(), self.members_of(""):
                self.bind(name)
                self.visit_children(node, "name")
            return
        bases = []
        for clause in (each for each in node.named_children if each.type in ("class_heritage", "extends_type_clause")):
            for part in clause.named_children:
                base = part.child_by_field_name("value") if part.type == "extends_clause" else part
                if base and base.type not in ("implements_clause", "comment"):
                    bases.append(UNKNOWN if base.type == "call_expression" else self.chain(base) or UNKNOWN)
        self.define(name, node, "type", bases)
        with self.members_of(name):
            self.visit_children(node, "name")

    on_class = on_abstract_class_declaration = on_interface_declaration = on_class_declaration
    on_enum_declaration = on_internal_module = on_class_declaration

    def on_type_alias_declaration(self, node: Node) -> None:
        self.function(node, text(node, "name"), role="value")

    def on_public_field_definition(self, node: Node) -> None:
        name = text(node.child_by_field_name("name") or node.child_by_field_name("property"))
        value = node.child_by_field_name("value")
        if node.parent and node.parent.type == "object_type":
            self.visit_children(node)
        elif value and value.type in _FUNCTIONS:
            self.function(node, name)
        else:
            self.function(node, name, node.child_by_field_name("type") or value, "value")

    on_field_definition = on_property_signature = on_public_field_definition

    def on_enum_body(self, node: Node) -> None:
        for member in node.named_children:
            if member.type != "comment":
                self.define(text(member.child_by_field_name("name") or member), member, "value")

    def on_jsx_opening_element(self, node: Node) -> None:
        is_html = re.fullmatch(r"[a-z][\w-]*", text(node, "name"))
        self.visit_children(node, "name" if is_html else None)

    on_jsx_self_closing_element = on_jsx_opening_element


def _source(node: Node) -> Chain:
    source = node.child_by_field_name("source")
    return (f"@{text(source)[1:-1]}",) if source else ()


def locate(code: SourceTree, file: str, module: str, _name: str) -> list[str] | None:
    if module.startswith("."):
        starts = [posixpath.normpath(posixpath.join(posixpath.dirname(file), module))]
    elif module.startswith(("@/", "~/")):  # by convention, the package's own sources
        package = next((folder for folder in folders_above(file) if f"{folder}package.json" in code.files), "")
        starts = [f"{package}src/{module[2:]}", package + module[2:]]
    else:
        return None
    for start in starts:
        stems = (re.sub(r"\.[cm]?jsx?$", "", start), posixpath.normpath(f"{start}/index"))
        for path in (start, *(stem + extension for stem in stems for extension in _EXTENSIONS)):
            if path in code.files:
                return [path]
    return None


JAVASCRIPT = Language(tree_sitter_javascript.language, ScriptReader, locate, frozenset(_AMBIENT.split()))
TYPESCRIPT = JAVASCRIPT._replace(grammar=tree_sitter_typescript.language_typescript)
TSX = JAVASCRIPT._replace(grammar=tree_sitter_typescript.language_tsx)

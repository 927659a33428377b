"""Reads Rust source and locates its imports."""

import posixpath
import re
from typing import ClassVar

import tree_sitter_rust
from tree_sitter import Node

from gate.conflicts.code.languages.base import Language, SourceTree, folders_above
from gate.conflicts.code.outline import UNKNOWN, Chain, Role
from gate.conflicts.code.reader import Reader, children, text

_AMBIENT = """
    Box Clone Default Drop Err From FromIterator Future Into IntoIterator Iterator None Ok Option Result Some String
    ToString TryFrom TryInto Vec align_of clone cmp default drop eq from hash into matches size_of to_string
"""
# Any other trait, implemented or derived, may bring methods that the type's own text does not show.
_PLAIN_TRAITS = re.compile(
    r"\b(?:AsRef|Clone|Copy|Debug|Default|Display|Drop|Error|FromStr|(?:Try)?From|Hash|(?:Partial)?(?:Eq|Ord)"
    r"|Send|Sync|(?:Des|S)erialize)\b"
)
_INITIALIZERS = ("field_initializer", "shorthand_field_initializer")
_ROOTS = ("lib.rs", "main.rs")


class RustReader(Reader):
    NAMES: ClassVar = {"identifier", "type_identifier", "self", "super", "crate"}
    ACCESS: ClassVar = {
        "field_expression": ("value", "field"),
        **dict.fromkeys(["scoped_identifier", "scoped_type_identifier"], ("path", "name")),
    }
    THROUGH: ClassVar = {
        **dict.fromkeys(["call_expression", "generic_function"], "function"),
        **dict.fromkeys(["generic_type", "reference_type"], "type"),
        "struct_expression": "name",
        "reference_expression": "value",
    }
    SKIPPED: ClassVar = {"line_comment", "block_comment", "attribute_item", "inner_attribute_item", "lifetime", "label"}
    BINDS: ClassVar = dict.fromkeys(["let_condition", "for_expression", "match_arm"], "pattern")
    NOT_BOUND: ClassVar = {"type", "condition"}
    LABELS: ClassVar = {"type_binding": "name"}

    _role: Role = "function"
    _inline_modules = 0

    def chain(self, node: Node | None) -> Chain | None:
        if node and node.type == "self" and node.parent and node.parent.type != "field_expression":
            return ("@self",)
        follower = node.next_sibling if node and node.type == "identifier" else None
        if follower and follower.type == "::" and (name := text(node)).islower():
            # This is a module despite a local of that name, as in `hir::Kind` with `hir: &Hir` in scope.
            meanings = [frame.locals[name] for frame in self.frames if name in frame.locals]
            if any(not meaning or meaning[-1] != name for meaning in meanings):
                return ("@self", name)
        chain = super().chain(node)
        if chain == ("Self",):
            return self.owner or None
        if chain == ("super",):
            return {0: ("@super",), 1: ("@self",)}.get(self._inline_modules, UNKNOWN)
        return ("@crate",) if chain == ("crate",) else chain

    def is_variable(self, node: Node) -> bool:
        """Whether a name in a pattern is a variable. A capitalized name is a constant or a variant."""
        return node.type in ("identifier", "shorthand_field_identifier") and not text(node)[0].isupper()

    def on_use_declaration(self, node: Node) -> None:
        self._use(node.child_by_field_name("argument"), ())

    def _use(self, node: Node | None, prefix: Chain) -> None:
        if node is None or "comment" in node.type:
            return
        if node.type == "use_list":
            for each in node.named_children:
                self._use(each, prefix)
        elif node.type == "scoped_use_list":
            self._use(node.child_by_field_name("list"), self._path(prefix, node.child_by_field_name("path")))
        elif node.type == "use_wildcard":
            if (module := self._path(prefix, next(iter(node.named_children), None))) != ("@self",):
                self.stars.append(module)
        else:
            aliased = node.type == "use_as_clause"
            chain = self._path(prefix, node.child_by_field_name("path") if aliased else node)
            self.imported(text(node, "alias") or chain[-1], chain, node)

    def _path(self, prefix: Chain, node: Node | None) -> Chain:
        if prefix and (node is None or node.type == "self"):
            return prefix
        return (*prefix, *(self.chain(node) or UNKNOWN))

    def on_mod_item(self, node: Node) -> None:
        name, body = text(node, "name"), node.child_by_field_name("body")
        if body is None:
            self.imported(name, (f"@./{name}",), node)
            return
        self.define(name, node, "value")
        self._inline_modules += 1
        with self.scope(name):
            self.visit(body)
        self._inline_modules -= 1

    def on_function_item(self, node: Node) -> None:
        role: Role = self._role if self.owner else "function"
        self.function(node, text(node, "name"), node.child_by_field_name("return_type"), role)

    on_function_signature_item = on_closure_expression = on_function_item

    def enter_function(self, node: Node) -> None:
        if node.type == "function_item":
            self.bind("self", self.owner or None)

    def on_const_item(self, node: Node) -> None:
        role: Role = "implementation" if self.owner and self._role == "implementation" else "value"
        self.function(node, text(node, "name"), node.child_by_field_name("type"), role)

    on_static_item = on_type_item = on_associated_type = on_enum_variant = on_field_declaration = on_const_item

    def on_macro_definition(self, node: Node) -> None:
        self.define(text(node, "name"), node, "function")

    def on_struct_item(self, node: Node) -> None:
        name = text(node, "name")
        derives = " ".join(text(note) for note in self.notes(node) if note.type == "attribute_item")
        unknown_macro = "derive" in derives and re.search(r"[A-Z]", _PLAIN_TRAITS.sub("", derives))
        self.define(name, node, "type", [UNKNOWN] if unknown_macro or node.child_by_field_name("bounds") else ())
        with self.members_of(name):
            self.visit_children(node, "name")

    on_enum_item = on_union_item = on_trait_item = on_struct_item

    def on_impl_item(self, node: Node) -> None:
        subject, trait = self.chain(node.child_by_field_name("type")), node.child_by_field_name("trait")
        self.visit_children(node, "body")
        outer, self._role = self._role, "implementation" if trait else "function"
        with self.members_of(subject[-1] if subject else "?"):
            if (implemented := self.chain(trait)) and not _PLAIN_TRAITS.fullmatch(implemented[-1]):
                self.amend(self.owner, base=implemented)
            self.visit(node.child_by_field_name("body"))
        self._role = outer

    def on_struct_expression(self, node: Node) -> None:
        given = [each for each in children(node, "body") if each.type in _INITIALIZERS]
        names = (each.child_by_field_name("field") or each.named_children[-1] for each in given)
        self.refer_to_members(self.chain(node), names)
        self.visit_children(node)

    def bind_pattern(self, node: Node) -> None:
        if node.type == "struct_pattern":
            names = (each.child_by_field_name("name") for each in node.named_children if each.type == "field_pattern")
            self.refer_to_members(self.chain(node.child_by_field_name("type")), names)
        super().bind_pattern(node)

    def on_let_declaration(self, node: Node) -> None:
        self.declare(node, "pattern")

    on_parameter = on_let_declaration

    def on_closure_parameters(self, node: Node) -> None:
        for parameter in node.named_children:
            (self.visit if parameter.type == "parameter" else self.bind_pattern)(parameter)

    def on_type_parameter(self, node: Node) -> None:
        if self.is_local:
            self.bind(text(node, "name"))
        self.visit_children(node, "name")

    def on_macro_invocation(self, node: Node) -> None:
        """Read the calls and paths in a macro's tokens. A macro among items may define any name."""
        if not self.is_local:
            self.open |= not self.owner
            self.amend(self.owner, base=UNKNOWN)
        self.visit_children(node)

    def on_token_tree(self, node: Node) -> None:
        tokens = node.children
        for number, token in enumerate(tokens):
            if token.type == "token_tree":
                self.visit(token)
            elif token.type in self.NAMES and tokens[number - 1].type not in (".", "::", "fn", "$"):
                chain, end = ("self",) if text(token) == "self" else self.chain(token) or UNKNOWN, number + 1
                while (
                    end + 1 < len(tokens) and tokens[end].type in ("::", ".") and tokens[end + 1].type == "identifier"
                ):
                    chain, end = (*chain, text(tokens[end + 1])), end + 2
                if len(chain) > 1 or text(tokens[end] if end < len(tokens) else None).startswith("("):
                    self.refer(chain, token)


def locate(code: SourceTree, file: str, module: str, _name: str) -> list[str] | None:
    folder, name = posixpath.split(file)
    heads_folder = name in (*_ROOTS, "mod.rs") or posixpath.basename(folder) in ("tests", "examples", "benches", "bin")
    own = folder if heads_folder else file.removesuffix(".rs")
    if module == "self":
        choices = [file]
    elif module == "crate":
        choices = [file] if name in _ROOTS else [above + root for above in folders_above(file) for root in _ROOTS]
    elif module == "super":
        parent = posixpath.dirname(own)
        choices = [f"{parent}.rs", *(posixpath.join(parent, each) for each in ("mod.rs", *_ROOTS))]
    elif module.startswith("./"):
        choices = [posixpath.join(own, module[2:]) + ending for ending in (".rs", "/mod.rs")]
    else:  # another crate of the workspace, or a test's own
        named = r'(?ms)^\[package\][^\[]*?^name\s*=\s*"([^"]+)"'
        crates = [path for path in code.ending("Cargo.toml") if code.setting(path, named).replace("-", "_") == module]
        choices = [path.removesuffix("Cargo.toml") + "src/lib.rs" for path in crates]
    return [path for path in choices if path in code.files][:1] or None


RUST = Language(tree_sitter_rust.language, RustReader, locate, frozenset(_AMBIENT.split()), names_modules=True)

"""Reads Python source and locates its imports."""

import builtins
import re
import sys
from typing import ClassVar

import tree_sitter_python
from tree_sitter import Node

from gate.conflicts.code.languages.base import Language, SourceTree, folders_above
from gate.conflicts.code.outline import UNKNOWN, Chain
from gate.conflicts.code.reader import DEPRECATED, Reader, children, text

_ABSENCE = re.compile(r"\b(?:Import|ModuleNotFound|Attribute|Name)Error\b|\bhasattr\(")
_WARNS = re.compile(r"(?s)[\w.]*warn\w*\(.*deprecat|[\w.]*deprecat\w*\(", re.IGNORECASE)
_AGAINST_LITERALS = r"""(==|!=|in(?=\s*[(\[{])|not in(?=\s*[(\[{]))[\s(\[{]*(?:["']\w+["'][\s,]*)+[)\]}]?"""
_PLAIN_BASES = ("object", "ABC", "ABCMeta", "Generic", "Protocol")
# Any other decorator may give its class more members.
_PLAIN_DECORATORS = "dataclass define deprecated final frozen runtime_checkable total_ordering unique".split()  # noqa: SIM905
_MODULE_FILES = ("/__init__.py", ".py", "/__init__.pyi", ".pyi", ".pyx")


class PythonReader(Reader):
    ACCESS: ClassVar = {"attribute": ("object", "attribute")}
    THROUGH: ClassVar = {"call": "function", "type": None, "generic_type": None, "await": None}
    SKIPPED: ClassVar = {"comment", "future_import_statement", "nonlocal_statement"}
    BINDS: ClassVar = {
        "for_statement": "left",
        "for_in_clause": "left",
        "named_expression": "name",
        "as_pattern": "alias",
    }
    NOT_BOUND: ClassVar = {"type", "value", "subscript"}
    LABELS: ClassVar = {"keyword_argument": "name"}
    WRAPPERS: ClassVar = {"decorated_definition", "expression_statement"}

    _self: str | None = None

    def on_import_statement(self, node: Node) -> None:
        for each in node.children_by_field_name("name"):
            module, alias = text(each, "name") or text(each), text(each, "alias")
            top = module.partition(".")[0]
            self.refer((f"@{module}",), node)
            self.imported(alias or top, (f"@{module if alias else top}",), node)

    def on_import_from_statement(self, node: Node) -> None:
        module = f"@{text(node, 'module_name')}"
        if node.named_children[-1].type == "wildcard_import":
            self.stars.append((module,))
        for each in node.children_by_field_name("name"):
            name = text(each, "name") or text(each)
            self.imported(text(each, "alias") or name, (module, name), node)

    def on_class_definition(self, node: Node) -> None:
        name, listed = text(node, "name"), node.child_by_field_name("superclasses")
        bases = [self._base(each) for each in listed.named_children if each.type != "comment"] if listed else []
        decorators = (self.chain(each.named_children[0]) for each in self.notes(node) if each.type == "decorator")
        if any(not each or each[-1] not in _PLAIN_DECORATORS for each in decorators):
            bases.append(UNKNOWN)
        self.define(name, node, "type", [base for base in bases if base[-1] not in _PLAIN_BASES])
        self.visit(listed)
        references = self.frames[-1].references
        start = len(references)
        with self.members_of(name):
            self.visit(node.child_by_field_name("body"))
            prefix = ".".join((*self.owner, ""))
        # A name in the class's own body, unlike one in a method, is first looked for in the class.
        references[start:] = [
            each for each in references[start:] if each.within or prefix + each.chain[0] not in self.definitions
        ]

    def _base(self, node: Node) -> Chain:
        named = node.child_by_field_name("value") if node.type in ("subscript", "keyword_argument") else node
        chain = self.chain(named) or UNKNOWN
        return UNKNOWN if node.type in ("keyword_argument", "call") and chain[-1] not in _PLAIN_BASES else chain

    def on_function_definition(self, node: Node) -> None:
        name = text(node, "name")
        if not self.is_local:
            if name in ("__getattr__", "__getattribute__"):
                self._define_getattr_names(node)
            elif name in ("__init__", "__new__", "__init_subclass__", "__post_init__") and _warns(node):
                self.amend(self.owner, deprecated=True)
        outer = self._self
        self.function(node, name, node.child_by_field_name("return_type"))
        self._self = outer

    def _mark_dynamic_names(self) -> None:
        self.amend(self.owner, base=UNKNOWN)
        self.open |= not self.owner

    def _define_getattr_names(self, getter: Node) -> None:
        """Define the names that a `__getattr__` handles, as in `if name == "Old": warn(...)` for a deprecated one."""
        statements = children(getter, "body")
        asked = re.findall(r"[(,]\s*(\w+)", text(getter, "parameters"))[bool(self.owner) :]
        if not asked or not _raises_for_other_names(statements, asked[0]):
            self._mark_dynamic_names()
        for branch in (clause for statement in statements for clause in _clauses(statement)):
            for name in re.findall(r"""["'](\w+)["']""", text(branch, "condition")):
                self.define(name, branch, "value")
                self.amend((*self.owner, name), deprecated="deprecat" in text(branch).lower())

    def enter_function(self, node: Node) -> None:
        is_method = self.owner and len(self.frames) == 2 and node.type != "lambda"
        is_method = is_method and not any(text(note).startswith("@staticmethod") for note in self.notes(node))
        for number, parameter in enumerate(children(node, "parameters")):
            name = parameter.child_by_field_name("name") or next(iter(parameter.named_children), parameter)
            is_plain = name.type == "identifier" and not parameter.type.endswith("_pattern")
            if number == 0 and is_plain and is_method:
                self._self = text(name)
                self.bind(text(name), self.owner)
            elif is_plain:
                self.bind(text(name), self.chain(parameter.child_by_field_name("type")))
            else:
                self.bind_pattern(name)

    def on_lambda(self, node: Node) -> None:
        self.function(node, None)

    def on_list_comprehension(self, node: Node) -> None:
        with self.scope():
            self.visit_children(node)

    on_set_comprehension = on_dictionary_comprehension = on_generator_expression = on_list_comprehension

    def on_assignment(self, node: Node) -> None:
        self.declare(node, "left", "right")

    def is_variable(self, node: Node) -> bool:
        return node.type in ("identifier", "attribute")

    def variable(self, name: Node, declaration: Node, of_type: Chain | None) -> None:
        if name.type == "identifier":
            super().variable(name, declaration, of_type)
            return
        owner, member = name.child_by_field_name("object"), text(name, "attribute")
        self.visit(owner)  # an assignment does not need the attribute to exist
        if self.owner and self._is_instance(text(owner)):
            local = self.frames[-1].locals
            of_type = local[of_type[0]] if of_type and len(of_type) == 1 and of_type[0] in local else of_type
            bases = [of_type] if of_type and of_type[0] not in local else []
            self.define_in(self.owner, member, declaration, "value", bases)
        elif not self.is_local and text(owner) in self.definitions:
            self.define_in((text(owner),), member, declaration, "value")

    def _is_instance(self, name: str) -> bool:
        """Whether `name` is the method's first parameter, or an instance of the same class that it created."""
        made_by = self.frames[-1].locals.get(name) or UNKNOWN
        return name == self._self or made_by[-1] in ("__new__", "__class__", self._self, self.owner[-1])

    def on_type_alias_statement(self, node: Node) -> None:
        self.define(text(node, "left").partition("[")[0], node, "value")
        self.visit_children(node, "left")

    def on_global_statement(self, node: Node) -> None:
        for name in node.named_children:
            if text(name) not in self.definitions:
                self.define_in((), text(name), node, "value")

    def on_dotted_name(self, node: Node) -> None:
        """Read a name in a `case` pattern. A single name is a new variable, unless it names a class."""
        chain = tuple(text(node).split("."))
        if len(chain) > 1 or (node.parent and node.parent.type == "class_pattern"):
            self.refer(chain, node)
        else:
            self.define(chain[0], node, "value")

    def on_keyword_pattern(self, node: Node) -> None:
        for value in node.named_children[1:]:
            self.visit(value)

    def on_call(self, node: Node) -> None:
        called = text(node, "function")
        if called in ("globals", "exec"):
            self.open = True
        elif called == "setattr":
            self._mark_dynamic_names()
        elif called in ("hasattr", "getattr"):
            given = children(node, "arguments")
            if len(given) == (2 if called == "hasattr" else 3) and (owner := self.chain(given[0])):
                self.mark_optional((*owner, text(given[1])[1:-1]))
        self.visit_children(node)

    def on_try_statement(self, node: Node) -> None:
        """Read a `try`. Code that handles a missing name is not broken by its removal."""
        guards = [each for each in node.named_children if each.type in ("except_clause", "with_clause")]
        headers = [text(each).partition(":")[0] for each in guards] + [text(node, "condition")]
        references, imports = self.frames[-1].references, set(self.imports)
        start = len(references)
        self.visit_children(node)
        if any(_ABSENCE.search(header) for header in headers):
            del references[start:]
            self.imports |= {name: (UNKNOWN, line) for name, (_, line) in self.imports.items() if name not in imports}

    on_if_statement = on_with_statement = on_try_statement

    def is_deprecated(self, node: Node) -> bool:
        opening = [each for each in node.named_children if each.type == "comment"]
        opening += children(node, "body")[:1]
        said = (text(each) for each in opening if text(each).lstrip("rR")[:1] in "\"'#")
        return super().is_deprecated(node) or any(map(DEPRECATED.search, said)) or _warns(node)


def _clauses(statement: Node) -> list[Node]:
    return [statement, *statement.children_by_field_name("alternative")]


def _raises_for_other_names(statements: list[Node], asked: str) -> bool:
    """Whether a `__getattr__` raises for every name except those that its conditions list."""
    for statement in statements:
        if statement.type == "raise_statement":
            return True
        for clause in _clauses(statement):
            test = re.fullmatch(rf"{asked}\s*{_AGAINST_LITERALS}", text(clause, "condition"))
            if test and test[1] in ("==", "in"):
                continue
            block = clause.child_by_field_name("consequence") or clause.child_by_field_name("body")
            if clause.type not in ("expression_statement", "comment") and re.search(r"\breturn\b", text(clause)):
                return False
            if block and block.named_children[-1].type == "raise_statement" and (test or clause.type == "else_clause"):
                return True
            break  # any name may get past this statement
    return False


def _warns(node: Node) -> bool:
    """Whether a definition always gives a deprecation warning. A conditional one is about an argument."""
    return any(each.type == "expression_statement" and _WARNS.match(text(each)) for each in children(node, "body"))


def locate(code: SourceTree, file: str, module: str, _name: str) -> list[str] | None:
    relative = module.lstrip(".")
    folders, dots, path = folders_above(file), len(module) - len(relative), relative.replace(".", "/")
    top = relative.partition(".")[0]
    if dots:
        return _module(code, (folders[dots - 1] + path).rstrip("/")) if dots <= len(folders) else None
    if top in sys.stdlib_module_names:
        return None
    outside_packages = [folder for folder in folders if not folder or f"{folder}__init__.py" not in code.files]
    roots = [folder + inner for folder in outside_packages for inner in ("", "src/", "lib/")]
    elsewhere = [each.removesuffix(f"{top}/__init__.py") for each in code.ending(f"{top}/__init__.py")]
    elsewhere = [root for root in elsewhere if f"{root}__init__.py" not in code.files]
    roots += elsewhere if len(elsewhere) == 1 else []
    # A folder without __init__.py is a package only if nothing else has the name.
    for root in sorted(roots, key=lambda root: not _module(code, root + top)):
        if _module(code, root + top) is not None:
            return _module(code, root + path)
    return None


def _module(code: SourceTree, path: str) -> list[str] | None:
    found = [name for ending in _MODULE_FILES if (name := (path + ending).lstrip("/")) in code.files]
    return found[:1] or ([] if path in code.folders else None)


_AMBIENT = frozenset([*dir(builtins), *dir(type), "__file__", "__path__"])
PYTHON = Language(tree_sitter_python.language, PythonReader, locate, _AMBIENT, has_submodules=True)

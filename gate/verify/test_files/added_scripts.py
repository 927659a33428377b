"""Decides whether a change to a JavaScript or TypeScript test file only adds tests that cannot affect the others."""

import re

from tree_sitter import Node

from gate.verify.test_files.syntax import identifiers, is_remark, parse, shape, text, walk

_BLOCK = r"(test|it|describe|suite)(\.(skip|todo|each))?"
_FUNCTIONS = ("arrow_function", "function_expression")
_ESCAPE = r"""(?x) only | fit | fdescribe | (do|un|doUn)?[mM]ock.* | spyOn | stub.* | replace(Property|Getter) | hoisted
    | use(Fake|Real)Timers | setSystemTime | setConfig | reset.* | restore.* | addSnapshotSerializer
    | addEqualityTesters | require
    | define(Property|Properties) | setPrototypeOf | prototype | __proto__ | assign | Reflect | Function | eval
    | process | global | globalThis | window | import | (write|append|copy)File.* | (before|after)(All|Each)?"""
_MUTATOR = r"add|clear|delete|extend|fill|pop|push|set([A-Z].*)?|shift|splice|unshift|use|register.*|configure"
_EFFECTS = ("call_expression", "new_expression", "assignment_expression", "update_expression", "await_expression")


def only_adds_tests(old: bytes, new: bytes, path: str) -> bool:
    base, candidate = parse(old, path), parse(new, path)
    if base.has_error or candidate.has_error:
        return False
    was, now = _imports(base), _imports(candidate)
    if [each for each in now if each in was] != was:
        return False
    taken = identifiers(base)
    used = {name for statement in _statements(candidate) for name in identifiers(statement)}
    for _, imported, bound in (each for each in now if each not in was):
        if bound in taken or bound not in used or re.fullmatch(f"{_ESCAPE}|{_MUTATOR}", imported):
            return False
    try:
        return _only_adds(base, candidate, taken)
    except RecursionError:
        return False


def _imports(root: Node) -> list[tuple[str, str, str]]:
    """Return the source, imported name and bound name of everything imported. A bare import binds ""."""
    found = []
    for statement in (node for node in root.named_children if node.type == "import_statement"):
        source = text(statement.child_by_field_name("source"))[1:-1] or text(statement)
        bindings = []
        for node in walk(statement):
            if node.type == "import_specifier":
                bindings.append((source, text(node.named_children[0]), text(node.named_children[-1])))
            elif node.type == "identifier" and node.parent and node.parent.type != "import_specifier":
                bindings.append((source, node.parent.type, text(node)))
        found += bindings or [(source, "", "")]
    return found


def _statements(block: Node) -> list[Node]:
    return [node for node in block.named_children if node.type != "import_statement" and not is_remark(node)]


def _only_adds(old: Node, new: Node, taken: set[str]) -> bool:
    remaining = _statements(old)
    titles = set(map(_title, remaining))
    for statement in _statements(new):
        if remaining and shape(statement) == shape(remaining[0]):
            remaining.pop(0)
            continue
        was = _suite_body(remaining[0]) if remaining else None
        now = _suite_body(statement)
        if was and now and shape(remaining[0], was) == shape(statement, now):
            remaining.pop(0)
            if not _only_adds(was, now, taken):
                return False
        elif _title(statement) in titles - {""} or not _is_harmless(statement, taken):
            return False  # a repeated title would take over the other test's snapshots
    return not remaining


def _block(statement: Node) -> tuple[str, list[Node]]:
    """Return the name and arguments of a `test()` or `describe()` statement. The name is "" for anything else."""
    node = statement.named_children[0] if statement.type == "expression_statement" else None
    arguments: list[Node] = []
    while node and node.type == "call_expression":
        arguments += node.children[-1].named_children
        node = node.child_by_field_name("function")
    return (text(node), arguments) if arguments and re.fullmatch(_BLOCK, text(node)) else ("", [])


def _title(statement: Node) -> str:
    return next((text(argument)[1:-1] for argument in _block(statement)[1]), "")


def _suite_body(statement: Node) -> Node | None:
    name, arguments = _block(statement)
    bodies = (each.child_by_field_name("body") for each in arguments if each.type in _FUNCTIONS)
    body = next(bodies, None) if name.startswith(("describe", "suite")) else None
    return body if body and body.type == "statement_block" else None


def _is_harmless(statement: Node, taken: set[str]) -> bool:
    """Whether an added statement is a test, a suite of tests, or a constant with a new name."""
    if statement.type == "lexical_declaration":
        return all(_is_new_constant(declarator, taken) for declarator in statement.named_children)
    name, arguments = _block(statement)
    functions = [each for each in arguments if each.type in _FUNCTIONS]
    if not name or len(functions) > 1 or not all(_is_pure(each) for each in arguments if each not in functions):
        return False
    if name.startswith(("describe", "suite")):
        body = _suite_body(statement)
        return body is not None and all(_is_harmless(each, set()) for each in _statements(body))
    return all(map(_has_only_local_effects, functions))


def _is_new_constant(declarator: Node, taken: set[str]) -> bool:
    name, value = declarator.child_by_field_name("name"), declarator.child_by_field_name("value")
    if not name or not value or identifiers(name) & taken or not _is_pure(name):
        return False
    return _is_pure(value) or re.fullmatch(r"""require\(["'][^"']+["']\)""", text(value)) is not None


def _is_pure(tree: Node) -> bool:
    return _has_only_local_effects(tree) and not any(node.type in _EFFECTS for node in walk(tree))


def _has_only_local_effects(tree: Node) -> bool:
    declarators = [node for node in walk(tree) if node.type == "variable_declarator"]
    declared = [text(node.children[0]) for node in declarators]
    created = [
        node.children[0] for node in declarators if node.children[-1].type in ("object", "array", "new_expression")
    ]
    owned = {text(name) for name in created if declared.count(text(name)) == 1}
    for node in walk(tree):
        is_word = node.type == "string" or (not node.children and node.type != "comment")
        if is_word and re.fullmatch(_ESCAPE, text(node).strip("'\"")):
            return False
        changed = _changed_by(node)
        if changed and text(changed.child_by_field_name("object")) not in owned:
            return False
    return True


def _changed_by(node: Node) -> Node | None:
    """Return what a node assigns or deletes, or the method through which it changes an object."""
    is_deletion = node.type == "unary_expression" and node.children[0].type == "delete"
    if is_deletion or node.type.endswith(("assignment_expression", "update_expression")):
        return node.named_children[0]
    return node if node.type == "member_expression" and re.fullmatch(_MUTATOR, text(node.children[-1])) else None

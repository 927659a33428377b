"""Puts the base's `test` key into the candidate's vite.config."""

import re

from tree_sitter import Node

from gate.verify.test_files.syntax import identifiers, parse, shape, text, walk

_DECLARATIONS = ("variable_declarator", "function_declaration", "import_specifier")


def with_base_test_key(old: str, new: str) -> str:
    """Return `new` with the `test` key of `old`. If the key cannot be separated from the rest, return `old`."""
    if not re.search(r"\btest\b", old + "\n" + new):
        return new
    base, candidate = parse(old.encode(), "vite.config.ts"), parse(new.encode(), "vite.config.ts")
    was, now = _test_keys(base), _test_keys(candidate)
    if base.has_error or candidate.has_error or _other_sources(base, was) != _other_sources(candidate, was):
        return old
    if list(map(shape, was)) == list(map(shape, now)):
        return new
    if len(now) != 1 or len(was) > 1:
        return old
    content = new.encode()
    replacement = text(was[0]) if was else "test: {}"
    return content[: now[0].start_byte].decode() + replacement + content[now[0].end_byte :].decode()


def _test_keys(root: Node) -> list[Node]:
    found: list[Node] = []
    for node in walk(root):
        is_nested = bool(found) and node.start_byte < found[-1].end_byte
        if not is_nested and _is_test_key(node):
            found.append(node)
    return found


def _is_test_key(node: Node) -> bool:
    if node.type == "pair" and text(node.child_by_field_name("key")).strip("[]'\"`") == "test":
        return not text(node.child_by_field_name("value")).startswith("/")  # a bundler's rule has `test: /pattern/`
    return node.type == "shorthand_property_identifier" and text(node) == "test"


def _other_sources(root: Node, base_keys: list[Node]) -> list[object]:
    """Return the code outside the `test` key that can decide its value."""
    wanted = {name for key in base_keys for name in identifiers(key)}
    declarations = [node for node in walk(root) if node.type in _DECLARATIONS]
    for _ in declarations:
        used = [node for node in declarations if text(node.child_by_field_name("name")) in wanted]
        wanted.update(*map(identifiers, used))
    found = [node for node in declarations if text(node.child_by_field_name("name")) in wanted]
    for node in walk(root):
        if node.type in ("assignment_expression", "call_expression") and node.parent:
            changed = node.children[0]
            is_statement = node.parent.type == "expression_statement"
            if is_statement and (identifiers(changed) & wanted or re.search(r"\btest\b", text(changed))):
                found.append(node)
        elif node.type == "spread_element" and node.parent and any(map(_is_test_key, node.parent.children)):
            found.append(node)
    return list(map(shape, found))

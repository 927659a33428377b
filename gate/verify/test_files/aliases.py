"""Points the import aliases of a vite.config back to where the base's imports led."""

import re
from collections.abc import Callable

from tree_sitter import Node

from gate.verify.test_files.script_syntax import identifiers, parse, shape, text, walk


def with_base_aliases(old: str, new: str, is_imported: Callable[[str], bool]) -> str:
    """Return `new` with the aliases of `old`. A new alias stays, unless the base already imports what it matches."""
    base, candidate = parse(old.encode(), "vite.config.ts"), parse(new.encode(), "vite.config.ts")
    if base.has_error or candidate.has_error:
        return new
    was = [entry for table in _tables(base) for entry in _entries(table)]
    unchanged = list(map(shape, [*was, *_tables(base)]))
    by_name = {_name(entry): entry for entry in was if _name(entry)}
    content = new.encode()
    for table in sorted(_tables(candidate), key=lambda node: -node.start_byte):
        if shape(table) in unchanged:
            continue
        kept = []
        for entry in _entries(table):
            name = _name(entry)
            before = by_name.get(name)
            if shape(entry) in unchanged or (name and not before and not is_imported(name)):
                kept.append(text(entry))
            elif before and before.type == entry.type and identifiers(before) <= identifiers(candidate):
                kept.append(text(before))
            elif before:
                return old
        if kept != list(map(text, _entries(table))) or table.type not in ("array", "object"):
            form = "[{}]" if table.type == "array" else "{{{}}}"
            content = content[: table.start_byte] + form.format(", ".join(kept)).encode() + content[table.end_byte :]
    if "resolveId" in old:
        return content.decode()
    return re.sub(r"\bresolveId\b", "unusedResolveId", content.decode())  # A plugin can redirect imports too.


def _tables(root: Node) -> list[Node]:
    """Return the value of each `alias` key. A variable is followed to its declaration."""
    declarators = (node for node in walk(root) if node.type == "variable_declarator")
    variables = {text(node.children[0]): node.child_by_field_name("value") for node in declarators}
    found = {}
    for node in walk(root):
        is_shorthand = node.type == "shorthand_property_identifier" and text(node) == "alias"
        is_assigned = node.type == "assignment_expression" and text(node.children[0]).endswith(".alias")
        if is_shorthand or is_assigned or _key(node) == "alias":
            value = node if is_shorthand else node.children[-1]
            table = variables.get(text(value)) or value
            if table.type != "shorthand_property_identifier":
                found[table.start_byte] = table
    return list(found.values())


def _entries(table: Node) -> list[Node]:
    return [node for node in table.named_children if node.type != "comment" and table.type in ("array", "object")]


def _key(node: Node) -> str:
    return text(node.child_by_field_name("key")).strip("'\"`") if node.type == "pair" else ""


def _name(entry: Node) -> str:
    """Return the import that an alias replaces, or "" if a pattern or an expression decides."""
    if entry.type != "object":
        return "" if _key(entry).startswith("[") else _key(entry)
    finds = (pair.children[-1] for pair in entry.named_children if _key(pair) == "find")
    return next((text(find)[1:-1] for find in finds if find.type == "string"), "")

"""Points the import aliases of a vite.config, or of a file that it imports, back to where the base's imports led."""

import re
from collections.abc import Callable, Iterable

from tree_sitter import Node

from gate.verify.test_files.syntax import identifiers, parse, shape, text, walk


def with_base_aliases(old: str, new: str, is_imported: Callable[[str], bool], importers: Iterable[str] = ()) -> str:
    """Return `new` with the aliases of `old`. A new alias stays, unless the base already imports what it matches.

    `importers` has the base's configuration files, if one of them imports this file.
    """
    if new.lstrip().startswith(("{", "[")):  # JSON is valid JavaScript only as an expression.
        merged = with_base_aliases(f"({old or 0})", f"({new})", is_imported, importers)
        return merged[1:-1]
    base, candidate = _parse(old), _parse(new)
    if base.has_error or candidate.has_error:
        return new
    base_tables = _tables(base, is_imported)
    outer_tables = [table for config in importers for table in _tables(_parse(config), is_imported)]
    new = _with_base_variables(base, candidate, new, [*base_tables, *outer_tables])
    candidate = _parse(new)
    was = [entry for table in base_tables for entry in _entries(table)]
    unchanged = list(map(shape, [*was, *base_tables]))
    by_name = {_name(entry): entry for entry in was if _name(entry)}
    content = new.encode()
    for table in sorted(_tables(candidate, is_imported), key=lambda node: -node.start_byte):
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


def _parse(code: str) -> Node:
    return parse(code.encode(), "vite.config.ts")


def _with_base_variables(base: Node, candidate: Node, new: str, tables: list[Node]) -> str:
    """Return `new` with the base's value of each variable that an alias uses, such as the path that it points to."""
    used = {name for table in tables for name in identifiers(table)}
    was, content = _variables(base), new.encode()
    for name, value in sorted(_variables(candidate).items(), key=lambda item: -item[1].start_byte):
        before = was.get(name)
        is_path = value.type in ("string", "template_string", "call_expression", "member_expression")
        if name in used and before and is_path and identifiers(before) <= identifiers(candidate):
            content = content[: value.start_byte] + text(before).encode() + content[value.end_byte :]
    return content.decode()


def _variables(root: Node) -> dict[str, Node]:
    declarators = (node for node in walk(root) if node.type == "variable_declarator")
    return {text(node.children[0]): value for node in declarators if (value := node.child_by_field_name("value"))}


def _tables(root: Node, is_imported: Callable[[str], bool]) -> list[Node]:
    """Return the value of each `alias` key, and each other object or array that redirects one of the base's imports."""
    variables = _variables(root)
    found: dict[int, Node] = {}
    for node in walk(root):
        is_shorthand = node.type == "shorthand_property_identifier" and text(node) == "alias"
        is_assigned = node.type == "assignment_expression" and text(node.children[0]).endswith(".alias")
        if is_shorthand or is_assigned or _key(node) == "alias":
            value = node if is_shorthand else node.children[-1]
            table = variables.get(text(value)) or value
            if table.type != "shorthand_property_identifier":
                found[table.start_byte] = table
        elif any(_redirects(entry, is_imported) for entry in _entries(node)):
            found[node.start_byte] = node
    outermost: list[Node] = []
    for _, table in sorted(found.items()):
        if not outermost or table.start_byte >= outermost[-1].end_byte:
            outermost.append(table)
    return outermost


def _redirects(entry: Node, is_imported: Callable[[str], bool]) -> bool:
    if entry.type == "object":
        return {"find", "replacement"} <= set(map(_key, entry.named_children))
    is_setting = entry.type != "pair" or entry.children[-1].type in ("object", "array", "number", "true", "false")
    return not is_setting and bool(_name(entry)) and is_imported(_name(entry))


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

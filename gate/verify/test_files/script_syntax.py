"""Parses JavaScript and TypeScript, for comparing two versions of a file."""

from collections.abc import Iterator

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser


def parse(content: bytes, path: str) -> Node:
    is_plain_typescript = path.endswith((".ts", ".mts", ".cts"))  # where `<T>value` is a cast and not JSX
    grammar = tree_sitter_typescript.language_typescript if is_plain_typescript else tree_sitter_typescript.language_tsx
    return Parser(Language(grammar())).parse(content).root_node


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def walk(node: Node) -> Iterator[Node]:
    stack = [node]
    while stack:
        current = stack.pop()
        yield current
        stack += reversed(current.children)


def shape(node: Node, without: Node | None = None) -> list[tuple[str, str]]:
    """Return a value that is equal for code that differs only in layout, quotes and comments."""
    found = []
    for each in walk(node):
        is_left_out = without and without.start_byte <= each.start_byte and each.end_byte <= without.end_byte
        if not is_left_out and not is_remark(each) and each.type not in (";", '"', "'") and not _is_last_comma(each):
            found.append((each.type, "" if each.children else text(each)))
    return found


def is_remark(node: Node) -> bool:
    """Whether a node is a comment other than a directive such as `@vitest-environment`."""
    return node.type == "comment" and "@" not in text(node)


def identifiers(node: Node) -> set[str]:
    """Return the variable and type names in some code, without property names."""
    found = (each for each in walk(node) if "identifier" in each.type and each.type != "property_identifier")
    return set(map(text, found))


def _is_last_comma(node: Node) -> bool:
    return node.type == "," and text(node.next_sibling) in (")", "]", "}")

"""Parses JavaScript, TypeScript and Rust, for comparing two versions of a file."""

import re
from collections.abc import Iterator

import tree_sitter_rust
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

Tokens = tuple[str, ...]

RUST_TEST = re.compile(r"#\[(\w+::)*(\w*test\w*|quickcheck)[\](]")
RUST_TEST_ONLY = re.compile(r"#!?\[cfg\((?!not\().*\btest\b")


def parse(content: bytes, path: str) -> Node:
    if path.endswith(".rs"):
        grammar = tree_sitter_rust.language()
    elif path.endswith((".ts", ".mts", ".cts")):  # In these, `<T>value` is a cast and not JSX.
        grammar = tree_sitter_typescript.language_typescript()
    else:
        grammar = tree_sitter_typescript.language_tsx()
    return Parser(Language(grammar)).parse(content).root_node


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def walk(root: Node) -> Iterator[Node]:
    """Yield a node and its descendants in source order, without the parts of comments and plain strings."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if not node.type.endswith(("comment", "string", "string_literal")) or node.type == "template_string":
            pending += reversed(node.children)


def tokens(root: Node | None, without: Node | None = None) -> Tokens:
    """Return a node's tokens, without those that a formatter adds or removes."""
    found: list[str] = []
    for node in walk(root) if root else ():
        if node.type.endswith("comment") or node == without or node.type in (";", "visibility_modifier", "pub"):
            continue
        parent = node.parent
        if node.type in ("(", ")") and parent and parent.type == "formal_parameters":
            continue
        if node.type == "string":
            found.append('"' + re.sub(r"""\\(['"])""", r"\1", text(node)[1:-1]))
        elif node.type.endswith("string_literal") or not node.children:
            if node.type in (")", "]", "}") and found[-1:] == [","]:
                found.pop()
            found.append(text(node))
    return tuple(found)


def rust_items(scope: Node) -> Iterator[tuple[Node, list[str]]]:
    """Yield each item of a file or module, with its attributes."""
    attributes: list[str] = []
    for node in scope.named_children:
        if node.type == "attribute_item":
            attributes.append("".join(tokens(node)))
        elif not node.type.endswith("comment") and node.type != "empty_statement":
            yield node.named_children[0] if node.type == "expression_statement" else node, attributes
            attributes = []


def shape(node: Node, without: Node | None = None) -> list[tuple[str, str]]:
    """Return a value that is equal for code that differs only in layout, quotes and comments."""
    found = []
    for each in walk(node):
        is_left_out = without and without.start_byte <= each.start_byte and each.end_byte <= without.end_byte
        if not is_left_out and not is_remark(each) and each.type != ";" and not _is_last_comma(each):
            found.append((each.type, _content(each)))
    return found


def is_remark(node: Node) -> bool:
    """Whether a node is a comment other than a directive such as `@vitest-environment`."""
    return node.type == "comment" and "@" not in text(node)


def identifiers(node: Node) -> set[str]:
    """Return the variable and type names in some code, without property names."""
    found = (each for each in walk(node) if "identifier" in each.type and each.type != "property_identifier")
    return set(map(text, found))


def _content(node: Node) -> str:
    if node.type == "string":
        return text(node)[1:-1]
    return "" if node.children else text(node)


def _is_last_comma(node: Node) -> bool:
    return node.type == "," and text(node.next_sibling) in (")", "]", "}")

"""Puts the base's version of `#[cfg(test)]` helpers into the candidate's Rust files."""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from gate.verify.test_files.sources import Sources, module_of
from gate.verify.test_files.syntax import RUST_TEST, RUST_TEST_ONLY, parse, rust_items, text, tokens

Key = tuple[str, ...]
"""The modules and `impl` blocks around an item, then its name."""


def with_base_helpers(paths: list[str], old: Sources, new: Sources) -> dict[str, str]:
    """Return the text of each of these changed files in which a helper differs. A helper may have moved among them."""
    was, now = ({path: dict(_helpers(path, each)) for path in each.read(paths)} for each in (old, new))
    moved = {
        key[-1]: node for path, helpers in was.items() for key, node in helpers.items() if key not in now.get(path, {})
    }
    restored = {}
    for path, helpers in now.items():
        content = new.text(path).encode()
        for key, node in sorted(helpers.items(), key=lambda item: -item[1].start_byte):
            before = was.get(path, {}).get(key) or moved.get(key[-1])
            if before and before.type == node.type and tokens(before) != tokens(node):
                base_code = text(before).encode()[_start(before) - before.start_byte :]
                content = restored[path] = content[: _start(node)] + base_code + content[node.end_byte :]
    return {path: content.decode() for path, content in restored.items()}


def _start(item: Node) -> int:
    """Return where an item starts after its visibility, which has to change when it moves."""
    return next(child.start_byte for child in item.children if child.type != "visibility_modifier")


def _helpers(path: str, sources: Sources) -> Iterator[tuple[Key, Node]]:
    code = sources.text(path)
    is_test_module = "#![cfg(test)]" in code or _is_declared_for_tests(module_of(path), sources)
    if is_test_module or "test" in code:
        yield from _helpers_in(parse(code.encode(), path), (), is_test_module)


def _helpers_in(scope: Node, outer: Key, is_test_code: bool) -> Iterator[tuple[Key, Node]]:
    for node, attributes in rust_items(scope):
        test_only = is_test_code or any(map(RUST_TEST_ONLY.match, attributes))
        name = " ".join(text(node.child_by_field_name(field)) for field in ("name", "trait", "type")).split()
        body = node.child_by_field_name("body")
        if node.type in ("mod_item", "impl_item", "trait_item"):
            if body:
                yield from _helpers_in(body, (*outer, *name), test_only)
        elif test_only and node.child_by_field_name("name") and not any(map(RUST_TEST.match, attributes)):
            yield (*outer, name[0]), node


def _is_declared_for_tests(module: str, sources: Sources) -> bool:
    """Whether a module, or one that contains it, is declared as `#[cfg(test)] mod name;`."""
    parent, name = posixpath.split(module)
    declaration = rf"#\[cfg\((?!not\()[^\]]*\btest\b[^\]]*\]\s*(#\[[^\]]*\]\s*)*(pub\S* )?mod {re.escape(name)};"
    files = [f"{parent}.rs", *(posixpath.join(parent, each) for each in ("mod.rs", "lib.rs", "main.rs"))]
    if any(re.search(declaration, code) for code in sources.read(files).values()):
        return True
    return bool(parent) and _is_declared_for_tests(parent, sources)

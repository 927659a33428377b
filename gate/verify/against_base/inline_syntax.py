"""Reads the tests in a source file, in a form that ignores layout, comments, test names and location."""

import ast
import doctest
import re
import warnings
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from checks.files.kinds import is_test_file
from checks.results.report import TestResult
from gate.verify.test_files.syntax import RUST_TEST, RUST_TEST_ONLY, Tokens, parse, rust_items, text, tokens, walk

Helpers = list[tuple[set[str], Tokens]]
"""Test-only code, each piece with the names that it defines. A piece with no name applies to every test."""

_HARMLESS_ATTRIBUTE = re.compile(r"#!?\[(cfg\(test\)|(allow|warn|deny|expect|doc|inline|rustfmt|track_caller|path)\b)")
_SCRIPT_TEST = re.compile(r"(it|test|describe|suite)\b")


class InlineTest(NamedTuple):
    path: str
    name: str
    id_pattern: str
    """Matches the ids that a runner gives to this test."""
    steps: tuple[object, ...]
    inert: frozenset[object] = frozenset()
    """The steps that define nothing, so that inserting one does not change the later ones."""
    lines: range | None = None
    """Set for a Rust doc-test, because one item can have several."""

    def preserves(self, old: "InlineTest") -> bool:
        remaining = list(old.steps)
        for step in self.steps:
            if remaining and step == remaining[0]:
                del remaining[0]
            elif remaining and step not in self.inert:
                return False
        return not remaining

    def produced(self, result: TestResult) -> bool:
        if result.file != self.path and (result.file or not self.path.endswith((".rs", ".py"))):
            return False
        if self.lines and result.line and " - " in result.id:
            return result.line in self.lines
        return bool(re.search(self.id_pattern, result.id))


def read_tests(path: str, content: bytes) -> list[InlineTest]:
    if path.endswith(".py"):
        return list(_doctests(path, content))
    if path.endswith(".md"):
        return list(_rust_examples(path, "", list(enumerate(content.decode(errors="replace").splitlines(), 1))))
    if path.endswith(".rs"):
        root = parse(content, path)
        is_test_code = is_test_file(path) or bool(re.search(r"(^|[/_])tests?(/mod)?\.rs$", path))
        return [*_rust_tests(path, root, "", [], is_test_code), *_rust_doc_tests(path, root)]
    root = parse(content, path)
    if is_test_file(path):
        return list(_script_tests(path, root, []))
    conditions = (node for node in walk(root) if node.type == "if_statement")
    guarded = (node for node in conditions if "vitest" in tokens(node.child_by_field_name("condition")))
    return [test for node in guarded for test in _script_tests(path, node.named_children[1], [])]


def _with_helpers(code: Tokens, helpers: Helpers) -> tuple[object, ...]:
    """Return one step that contains a test's tokens and all the helpers that it can reach."""
    words: set[str] = set()
    used: set[Tokens] = set()
    found = {code}
    while found:
        words.update(re.findall(r"\w+", " ".join(token for piece in found for token in piece if token[:1] != '"')))
        words.update(re.findall(r"\{(\w+)", " ".join(token for piece in found for token in piece)))  # format strings
        found = {piece for names, piece in helpers if piece not in used and (not names or names & words)}
        used |= found
    numbers = _number_functions(code, used)
    code, *pieces = (tuple(numbers.get(token, token) for token in piece) for piece in (code, *used))
    return ((code, frozenset(pieces)),)


def _number_functions(code: Tokens, helpers: set[Tokens]) -> dict[str, str]:
    """Number the Rust helper functions in order of first use, so that renaming one changes no test."""
    qualified = {name for piece in (code, *helpers) for mark, name in pairwise(piece) if mark in (".", "::")}
    functions = {piece[1]: piece for piece in sorted(helpers) if piece[0] == "fn" and piece[1] not in qualified}
    numbers: dict[str, str] = {}
    pending = list(code)
    for token in pending:  # The list grows meanwhile.
        if token in functions and token not in numbers:
            numbers[token] = f"helper {len(numbers)}"
            pending += functions[token]
    return numbers


def _rust_tests(path: str, scope: Node, prefix: str, outer: Helpers, is_test_code: bool) -> Iterator[InlineTest]:
    helpers = list(outer)
    tests: list[tuple[str, str, Tokens]] = []
    modules: list[tuple[Node, str, Tokens, bool]] = []
    for node, attributes in rust_items(scope):
        name_node = node.child_by_field_name("name")
        name = text(name_node)
        test_only = is_test_code or any(map(RUST_TEST_ONLY.match, attributes))
        marks = tuple(each for each in attributes if not _HARMLESS_ATTRIBUTE.match(each))
        body = node.child_by_field_name("body")
        if node.type == "inner_attribute_item":
            attribute = "".join(tokens(node))
            is_test_code = is_test_code or bool(RUST_TEST_ONLY.match(attribute))
            if is_test_code and not _HARMLESS_ATTRIBUTE.match(attribute):
                helpers.append((set(), (attribute,)))
        elif node.type == "function_item" and any(map(RUST_TEST.match, attributes)):
            tests.append((prefix + name, re.escape(prefix + name), marks + tokens(node, name_node)))
        elif node.type == "mod_item" and body:
            modules.append((body, name, marks if test_only else (), test_only))
            if test_only and not any(RUST_TEST.match(text(each)) for each in body.named_children):
                helpers += _rust_module_helpers(body)
        elif node.type == "macro_invocation" and test_only:
            # It can define tests, as `proptest!` does, or helpers, as `thread_local!` does.
            code = marks + tokens(node)
            names = "|".join(token for token in code if token.isidentifier())
            tests.append((code[0], f"{re.escape(prefix)}({names})", code))
            statics = {after for token, after in pairwise(code) if token in ("static", "ref")}
            if statics:
                helpers.append((statics, code))
        elif test_only or (node.type == "macro_definition" and re.match(r"(debug_)?assert(_eq|_ne)?$|panic$", name)):
            helpers += _rust_helpers(node, marks)
    for name, pattern, code in tests:
        yield InlineTest(path, name, rf"(^|::|\s){pattern}(::|$)", _with_helpers(code, helpers))
    for body, name, marks, test_only in modules:
        inherited: Helpers = [*helpers, (set(), marks)] if marks else helpers
        yield from _rust_tests(path, body, f"{prefix}{name}::", inherited, test_only)


def _rust_module_helpers(body: Node) -> Helpers:
    return [helper for node, _ in rust_items(body) for helper in _rust_helpers(node, ())]


def _rust_helpers(node: Node, marks: Tokens) -> Helpers:
    if node.type == "use_declaration":
        # An import's path changes when a test moves. Only an alias gives a name another meaning.
        aliases = [tokens(each)[-3:] for each in walk(node) if each.type == "use_as_clause"]
        return [({alias[-1]}, alias) for alias in aliases if alias[-1] != "_"]
    if node.type == "impl_item":
        header = tokens(node.child_by_field_name("type")) + tokens(node.child_by_field_name("trait"))
        members = node.named_children[-1].named_children
        if node.child_by_field_name("trait"):
            names = {text(member.child_by_field_name("name")) for member in members} - {""}
            owner = tokens(node.child_by_field_name("type"))[0]
            return [({owner, *names} - {"from", "default", "clone", "fmt", "next"}, marks + tokens(node))]
        return [(names, header + code) for member in members for names, code in _rust_helpers(member, marks)]
    name = text(node.child_by_field_name("name"))
    return [({name}, marks + tokens(node))] if name and node.type != "mod_item" else []


def _rust_doc_tests(path: str, root: Node) -> Iterator[InlineTest]:
    lines: list[tuple[int, str]] = []
    for node in walk(root):
        doc = node.child_by_field_name("doc") if node.type.endswith("comment") else None
        if not doc:
            continue
        for number, line in enumerate(text(doc).splitlines() or [""], node.start_point.row + 1):
            lines.append((number, re.sub(r"^\s*\*(?= |$)", "", line) if node.type == "block_comment" else line))
        item = node.next_named_sibling
        if item and item.type.endswith("comment") and text(item)[:3] == text(node)[:3]:
            continue
        while item and item.type.endswith(("comment", "attribute_item")):
            item = item.next_named_sibling
        is_outer = node.child_by_field_name("outer")
        yield from _rust_examples(path, text(item.child_by_field_name("name")) if item and is_outer else "", lines)
        lines = []


def _rust_examples(path: str, name: str, lines: list[tuple[int, str]]) -> Iterator[InlineTest]:
    """Yield the fenced and the indented code blocks of one piece of documentation."""
    comments = "".join(f"{line}\n" for _, line in lines)
    blocks = r"(?m)^ *(```+|~~~+)(.*)\n((?:.*\n)*?)(?: *\1|\Z)|(?:\A|(?<=\n\n))((?: {4,}\S.*\n\n*)+)"
    for match in re.finditer(blocks, comments):
        code = re.sub(r"(?m)^\s*#( |$)", "", match[3] or match[4] or "")  # rustdoc hides these lines, but runs them
        root = parse(f"fn main() {{\n{code}\n}}".encode(), "example.rs")
        imports = [node for node in walk(root) if node.type == "use_declaration" and "as" not in tokens(node)]
        for node in imports:
            code = code.replace(text(node), "")
        statements = tokens(parse(f"fn main() {{\n{code}\n}}".encode(), "example.rs"))
        flags = frozenset(re.findall(r"[\w-]+", match[2] or "")) - {"rust"}
        first, last = (lines[comments.count("\n", 0, position)][0] for position in (match.start(), match.end() - 1))
        pattern = rf" - .*{re.escape(name)}\b" if name else " - "
        yield InlineTest(path, name, pattern, ((flags, statements),), lines=range(first - 1, last + 1))


def _doctests(path: str, content: bytes) -> Iterator[InlineTest]:
    module = re.sub(r"(/__init__)?\.py$", "", path).rpartition("/")[2]
    tree = _python(content)
    pending: list[tuple[ast.AST, str]] = [(tree, module)] if tree else []
    while pending:
        node, name = pending.pop()
        for child in ast.iter_child_nodes(node):
            is_definition = isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef)
            pending.append((child, f"{name}.{vars(child)['name']}" if is_definition else name))
        texts: list[str] = []
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            texts = [ast.get_docstring(node) or ""]
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__test__":
            name += ".__test__"
            texts = [str(each.value) for each in ast.walk(node) if isinstance(each, ast.Constant)]
        for docstring in texts:
            try:
                examples = doctest.DocTestParser().get_examples(docstring)
            except ValueError:  # doctest cannot run it either
                continue
            steps, inert = [], set()
            for example in examples:
                code = _python(example.source)
                step = (ast.dump(code) if code else example.source, example.want, frozenset(example.options.items()))
                steps.append(step)
                if code and all(isinstance(each, ast.Expr | ast.Import | ast.ImportFrom) for each in code.body):
                    inert.add(step)
            if steps:
                pattern = rf"(^|\W){re.escape(name)}(?:(?<=__test__)\.|(?![\w./-]))"
                yield InlineTest(path, name, pattern, tuple(steps), frozenset(inert))


def _python(source: str | bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None


def _script_tests(path: str, block: Node, outer: Helpers) -> Iterator[InlineTest]:
    helpers = list(outer)
    calls: list[Node] = []
    loops: list[Node] = []
    for node in block.named_children if block.type in ("program", "statement_block") else [block]:
        code = tokens(node)
        inner = node.named_children[0] if node.type == "expression_statement" else node
        if not code or node.type == "import_statement" or (node.type.endswith("declaration") and "import" in code):
            continue
        if inner.type == "call_expression" and _SCRIPT_TEST.match(code[0]):
            calls.append(inner)
        elif node.type.endswith("declaration"):
            declared = [each.child_by_field_name("name") for each in (node, *node.named_children)]
            helpers.append(({token for each in declared for token in tokens(each) if token.isidentifier()}, code))
        elif any(each.type == "call_expression" and _SCRIPT_TEST.match(text(each)) for each in walk(node)):
            loops.append(node)
        else:
            helpers.append((set(), code))
    for node in loops:
        yield InlineTest(path, "", "", _with_helpers(tokens(node), helpers))
    for call in calls:
        arguments = [node for node in call.named_children[-1].named_children if node.type != "comment"]
        if not arguments:
            continue
        callee = tokens(call.child_by_field_name("function"))[1:]
        body = arguments[-1].child_by_field_name("body")
        if body and text(call).startswith(("describe", "suite")):
            marks = callee + tuple(token for node in arguments[1:-1] for token in tokens(node))
            yield from _script_tests(path, body, [*helpers, (set(), marks)] if marks else helpers)
            continue
        title = text(arguments[0])[1:-1]
        is_literal = arguments[0].type == "string" and not re.search(r"[%$\\]", title)
        code = callee + tuple(token for node in arguments[1:] for token in tokens(node))
        pattern = rf"(^|\W){re.escape(title)}( #\d+)?$" if is_literal else ""
        yield InlineTest(path, title, pattern, _with_helpers(code, helpers))

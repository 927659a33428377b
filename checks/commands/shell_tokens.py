"""Flattens the syntax tree of tree-sitter-bash into words and operators.

The grammar often groups valid shell wrongly. It joins the lines that follow `a | b | c`, takes the arguments after a
redirection for its target, and drops the `-` of `python - <<END`. So commands are delimited by the operators and
newlines between the nodes, and the text that no node covers is kept. That also finds commands after a syntax error.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_PARSER = Parser(Language(tree_sitter_bash.language()))
_OPERATORS = frozenset(["&&", "||", "|", "|&", "&", ";", ";;", ";&", ";;&", "(", ")"])
_SUBSTITUTIONS = frozenset(["command_substitution", "process_substitution"])
_WORDS = _SUBSTITUTIONS | frozenset(
    """ansi_c_string arithmetic_expansion array brace_expression concatenation expansion raw_string simple_expansion
    string translated_string""".split()  # noqa: SIM905
)
_NOT_WORDS = frozenset(["comment", "file_descriptor", "heredoc_body", "heredoc_end", "heredoc_start", "<<", "<<-"])
_CLOSERS = frozenset([b"then", b"else", b"elif", b"fi", b"do", b"done", b"esac", b"}"])
_REDIRECTS = frozenset(["file_redirect", "herestring_redirect"])
# The direct children of these nodes are names and patterns, except for the bodies.
_HEADERS = frozenset(["for_statement", "c_style_for_statement", "case_statement", "case_item", "function_definition"])
_PATTERNS = _WORDS | {"word", "number", "variable_name", "extglob_pattern", "in", "esac", "(", ")", "((", "))", "|"}


class Token(NamedTuple):
    kind: Literal["text", "space", "operator", "substitution"]
    """Adjacent `text` tokens form one word. A `substitution` is the shell code inside `$(...)` or the like."""
    value: str = ""


def tokenize(text: str) -> tuple[list[Token], bool]:
    """Return the tokens of `text`, and whether its syntax is valid."""
    source = f"{text}\n".encode(errors="replace")
    # The lexer mishandles NUL, and a backslash at the start of a line. Tokens take their text from `source`.
    masked = re.sub(rb"\0|(?<=\n)\\[^\r\n']", lambda match: b"_" * len(match[0]), source)
    root = _PARSER.parse(masked).root_node
    is_valid = not root.has_error
    tokens: list[Token] = []
    position = 0
    for node, replacement in _leaves(root):
        content = source[node.start_byte : node.end_byte].lstrip()  # a node can include the space before it
        start = node.end_byte - len(content)
        tokens += _uncovered(_decode(source[position:start]))
        tokens += [Token("substitution", code) for code in _substitutions(node, source)]
        tokens.append(replacement or Token("text", _decode(content)))
        position = node.end_byte
        if content in _CLOSERS and node.parent and node.parent.type == "command_name":
            is_valid = False  # the grammar accepts a stray `fi` as a program
    return [*tokens, *_uncovered(_decode(source[position:]))], is_valid


def _leaves(root: Node) -> Iterator[tuple[Node, Token | None]]:
    """Yield the nodes that are not split further, in order. Each has its token, or None if it is plain text."""
    stack: list[tuple[Node, Token | None]] = [(child, None) for child in reversed(root.children)]
    while stack:
        node, replacement = stack.pop()
        children = node.children
        if replacement:
            yield node, replacement
        elif node.is_missing or node.type in _NOT_WORDS:
            yield node, Token("space")
        elif node.type in _OPERATORS:
            yield node, Token("operator", node.type)
        elif not node.has_error and (node.type == "test_command" or (children and children[0].type == "((")):
            yield node, Token("text", "test")
        elif node.type in _WORDS or not children:
            yield node, None
        else:
            replacements = dict.fromkeys(_non_arguments(node), Token("space"))
            if node.type == "function_definition":
                replacements[children[0]] = Token("text", "function")  # the keyword is optional
            stack += [(child, replacements.get(child)) for child in reversed(children)]


def _non_arguments(node: Node) -> set[Node]:
    """Return the children that belong to no command: a redirection with its target, or a name or pattern."""
    children = node.children
    if node.type in _REDIRECTS:
        operator = next((index for index, child in enumerate(children) if not child.is_named), 0)
        return set(children[: operator + 2])
    if node.type == "c_style_for_statement":
        return set(children[1:-1])
    return {child for child in children if node.type in _HEADERS and child.type in _PATTERNS}


def _uncovered(text: str) -> Iterator[Token]:
    for piece in re.findall(r"\s|\S+", re.sub(r"\\\r?\n", "", text)):
        if piece == "\n":
            yield Token("operator", piece)
        else:
            yield Token("space") if piece.isspace() else Token("text", piece)


def _substitutions(root: Node, source: bytes) -> Iterator[str]:
    """Yield the code of the outermost command and process substitutions in a node."""
    stack = [root]
    while stack:
        node = stack.pop()
        content = source[node.start_byte : node.end_byte].strip()
        is_backquoted = node.type in _SUBSTITUTIONS and content.startswith((b"`", b"$`"))
        # The grammar ignores backquotes in a here-document, and reads `a` `b` as one substitution.
        if is_backquoted or _is_expanded_here_document(node):
            for match in re.finditer(r"(?s)\\.|`((?:\\.|[^`\\])+)`", _decode(content)):
                if match[1]:
                    yield re.sub(r"\\([`$\\])", r"\1", match[1])
        elif node.type in _SUBSTITUTIONS:
            yield _decode(content[2:].removesuffix(b")"))
        if node.type not in _SUBSTITUTIONS:
            stack += reversed(node.children)


def _is_expanded_here_document(node: Node) -> bool:
    if node.type != "heredoc_body" or not node.parent:
        return False
    delimiters = (child.text or b"" for child in node.parent.children if child.type == "heredoc_start")
    return not re.search(rb"""['"\\]""", next(delimiters, b""))


def _decode(content: bytes) -> str:
    return content.decode(errors="replace")

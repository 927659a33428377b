"""Finds the language of a file. A language's module is imported only when it is needed."""

import posixpath
from importlib import import_module

from gate.conflicts.code.languages.base import Language

_BY_EXTENSION = {
    **dict.fromkeys([".py", ".pyi"], "python.PYTHON"),
    **dict.fromkeys([".js", ".jsx", ".mjs", ".cjs"], "javascript.JAVASCRIPT"),
    **dict.fromkeys([".ts", ".mts", ".cts"], "javascript.TYPESCRIPT"),
    ".tsx": "javascript.TSX",
    ".go": "go.GO",
    ".rs": "rust.RUST",
    ".java": "java.JAVA",
}


def language_name(path: str) -> str | None:
    return _BY_EXTENSION.get(posixpath.splitext(path)[1])


def language_of(path: str) -> Language:
    module, _, name = (language_name(path) or "").partition(".")
    language: Language = getattr(import_module(f"{__package__}.{module}"), name)
    return language

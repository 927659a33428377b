"""Finds the tracked files that import a path or a package. Git finds likely files, and their imports are resolved."""

import os
import posixpath
import re
import sys
from collections.abc import Collection, Iterable, Iterator

from checks.ecosystem_catalog import ECOSYSTEMS
from checks.files.checkout import Checkout, is_within, joined

_PYTHON_IMPORT = r"(?m)^([ \t]*try:.*\n)?([ \t]*)(?:from +([\w.]+) +)?import +(\([^)]*\)|(?:\\\n|[^\n#;])+)"
_NODE_IMPORT = r"""(?m)^(?![ \t]*(?://|/?\*))([ \t]*).*?(?:from|import|require)[ (]*["'][.@~#].*"""
_NODE_SPECIFIER = r"""(?:from|import|require)[ (]*["']([.@~#][^"']*)["']"""


def importers(checkout: Checkout, path: str, language: str | None, *, indented: bool = True) -> Iterator[str]:
    """Yield the tracked files that import `path`. With `indented`, count indented imports, which may be optional."""
    base = posixpath.basename(path)
    name = _loose_pattern(base.partition(".")[0] or base)
    if language == "python":
        for file, modules in _python_files(checkout, [name], indented=indented):
            if any(_python_import_matches(checkout, file, module, path) for module in modules):
                yield file
    elif language == "node":
        for file in checkout.git.files_matching(f"""["'][.@~#]([^"']*/)?{name}[/."']""", _globs("node")):
            specifiers = node_specifiers(checkout, file, indented=indented)
            if any(_node_import_matches(file, each, path) for each in specifiers):
                yield file
    elif language == "go":
        yield from checkout.git.files_matching(f'/{name}(/[^"]*)?"$', _globs("go"))


def python_importers(checkout: Checkout, names: Collection[str], *, indented: bool = True) -> Iterator[tuple[str, str]]:
    """Yield (file, module) for each file that requires one of these top-level modules."""
    patterns = [_loose_pattern(name) for name in names]
    for file, modules in _python_files(checkout, patterns, indented=indented) if names else ():
        yield from ((file, top) for top in sorted({module.partition(".")[0] for module in modules}) if top in names)


def node_specifiers(checkout: Checkout, file: str, *, indented: bool = True) -> Iterator[str]:
    for line in re.finditer(_NODE_IMPORT, checkout.read_text(file) or ""):
        if indented or not line[1]:
            yield from re.findall(_NODE_SPECIFIER, line[0])


def _loose_pattern(name: str) -> str:
    return re.sub(r"[^\w-]", ".", name)


def _globs(language: str) -> list[str]:
    return [f"*{suffix}" for suffix in ECOSYSTEMS[language].suffixes]


def _python_files(checkout: Checkout, names: Iterable[str], *, indented: bool) -> Iterator[tuple[str, list[str]]]:
    """Yield the files that seem to import one of `names`, with all their imports except those right after `try:`."""
    choices = f"({'|'.join(names)})"
    expression = f"^[[:space:]]*((from|import) (.*[ .,(])?{choices}([^[:alnum:]_]|$)|{choices}( as .*)?,?[[:space:]]*$)"
    for file in checkout.git.files_matching(expression, ["*.py", "*.pyi"]):
        modules = []
        for attempt, indent, origin, listed in re.findall(_PYTHON_IMPORT, checkout.read_text(file) or ""):
            if (indented or not indent) and not attempt:
                prefix = origin if origin.endswith(".") or not origin else f"{origin}."
                names_listed = re.findall(r"([\w.*]+)(?:\s+as\s+\w+)?", re.sub("#.*", "", listed))
                modules += [prefix + each for each in names_listed]
        yield file, modules


def _python_import_matches(checkout: Checkout, file: str, module: str, path: str) -> bool:
    parent, base = posixpath.split(path)
    target, named = joined(parent, base.partition(".")[0] or base), module.lstrip(".").replace(".", "/")
    if dots := len(module) - len(module.lstrip(".")):
        return is_within(joined(file, *[".."] * dots, named), target)
    is_bare_folder = "." not in base and not os.path.exists(checkout.root / path / "__init__.py")
    if is_bare_folder and named.partition("/")[0] == base and base in sys.stdlib_module_names:
        return False  # a regular module takes precedence over a namespace package
    parts = target.split("/")
    roots = ("/".join(parts[:length]) for length in range(len(parts)))
    # A package's folder is on the import path only for a script inside it.
    return any(
        is_within(joined(root, named), target)
        and (not root or root == posixpath.dirname(file) or joined(root, "__init__.py") not in checkout.tracked)
        for root in roots
    )


def _node_import_matches(file: str, specifier: str, path: str) -> bool:
    stem = posixpath.splitext(path)[0].removesuffix(".d")
    if not specifier.startswith("."):  # an alias, such as @/lib, may refer to any folder
        return posixpath.basename(stem) in (posixpath.splitext(part)[0] for part in specifier.lstrip("@~#").split("/"))
    resolved = joined(file, "..", specifier)
    return is_within(resolved, path) or stem in (resolved, posixpath.splitext(resolved)[0])

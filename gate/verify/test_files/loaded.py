"""Finds the files that a test runner or linter loads because its configuration or command line names them."""

import posixpath
import re
from collections.abc import Iterator

from checks.files.checkout import joined, parent_folders
from gate.verify.test_files import names, sections
from gate.verify.test_files.sources import SCRIPT_ENDINGS, Sources

_SETTING = r"""(?x) \b(?:setupFiles\w*|global(?:Setup|Teardown)|require|file|\w*[rR]eporters?|(?:testE|e)nvironment
    |preset|(?:snapshotR|r)esolver|(?:testR|r)unner|snapshotSerializers|testSequencer|testResultsProcessor|transform
    |extends?|pytest_plugins|preload|bootstrap|helpers) ["']? \s* (?::\s*[\w\[\], .]+?\s*=|\+?=|:) \s*
    (\[[^\]]*\] | \{[^}]*\} | \([^)]*\) | [^\n]*)"""
_OPTION = r"""(?x) (?<![\w-]) (?:-p\s*|(?:-[cr]|--(?:require|import|file|preload|setup\w*|globalSetup
    |(?:test-)?reporters?|config(?:-file)?|rcfile|ignore-path))["',=\s]+) ["',\s]* ([\w./@-]+)"""
_TEST_COMMAND = r"\b(pytest|jest|vitest|mocha|ava|playwright|rspec|--test|eslint|prettier|ruff|mypy|pylint|flake8)\b"


def loaded_files(sources: Sources, commands: list[tuple[str, str]]) -> set[str]:
    """Return the paths that are loaded if they exist. `commands` has each check's folder and command line."""
    if sources.base:
        base, changes = sources.base
        named = loaded_files(base, commands)
        if not any(change.path in named or _may_name_files(change.path) for change in changes):
            return named
    return sources.remember(("loaded", commands), lambda: _named_paths(sources, commands))


def _named_paths(sources: Sources, commands: list[tuple[str, str]]) -> set[str]:
    found = {path for folder, command in commands for path in _named_by_commands(folder, command)}
    configs = {*sources.paths_where(_may_name_files), *found}
    for path, text in sources.read(configs).items():
        folder = posixpath.dirname(path) or "."
        found.update(_named_by_commands(folder, text))
        for value in re.findall(_SETTING, _test_settings(path, text)):
            for word in re.findall(r"""["']([^"'\s]+)["']""", value) or re.findall(r"[\w./-]+", value):
                found.update(_resolve(folder, word))
        if path.endswith((".yml", ".yaml")):
            for word in re.findall(r"""(?m)^\s*- +["']?([\w./-]+\.[cm]?[jt]s)\b""", text):
                found.update(_resolve(folder, word))
    return found


def _may_name_files(path: str) -> bool:
    if posixpath.basename(path) in ("conftest.py", "Makefile"):
        return True
    is_tool_config = names.is_runner_config(path) or names.is_lint_config(path) or sections.is_mixed(path)
    return is_tool_config and not names.is_sample(path) and ".pre-commit" not in path


def _test_settings(path: str, text: str) -> str:
    """Return the part of a file that configures tests. A manifest's `require` or `file` names product code."""
    if path.endswith("conftest.py"):
        return "\n".join(re.findall(r"(?ms)^pytest_plugins\b.*?(?:[\])]$|\n\n|\Z)", text))
    if sections.is_vite_config(path):
        return "".join(re.split(r"\btest\b", text, maxsplit=1)[1:])
    if sections.is_mixed(path) or path.endswith("Makefile"):
        return sections.describe(path, text)
    return text


def _named_by_commands(folder: str, text: str) -> Iterator[str]:
    for command in re.split(r"&&|;|\n(?![ \t]+[\"']?-)", text):
        if re.search(rf"{_TEST_COMMAND}|--test\b|addopts", command):
            for word in re.findall(_OPTION, command):
                yield from _resolve(folder, word)


def _resolve(folder: str, word: str) -> list[str]:
    """Return the paths that a word may mean, as a path or as a Python module."""
    relative = word.removeprefix("<rootDir>").lstrip("/")
    paths = [joined(folder, relative) + ending for ending in (*SCRIPT_ENDINGS, ".rb")]
    if re.fullmatch(r"[\w.]+", word):
        roots = [*parent_folders(folder), joined(folder, "src")]
        paths += [joined(root, word.replace(".", "/")) + end for root in roots for end in (".py", "/__init__.py")]
    return [path for path in paths if not sections.is_mixed(path)]

"""Reads the Node and Python versions that a project asks for, and compares a version with them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from checks.commands.tasks import MISE_FILES
from checks.files.checkout import joined, parent_folders
from checks.files.memo import Reads, table

_VERSION_FILES = {"node": (".nvmrc", ".node-version"), "python": (".python-version",)}
_TOOL_NAMES = {"node": ("node", "nodejs", "core:node"), "python": ("python", "core:python")}
# Each is the name of an even major version, from 4 up.
_NODE_LTS = "argon boron carbon dubnium erbium fermium gallium hydrogen iron jod krypton".split()  # noqa: SIM905
_PINNED = r"(?:v|=|prefix:|c?python[-@]?|pypy[-@]?)?(\d+(?:\.\d+){0,2})(?:\.[x*])*(?:t|(?:a|b|rc)\d+|-.*)?"


class Wanted(NamedTuple):
    path: str
    """The file that asks for it."""
    text: str
    key: str = ""
    """The manifest's key, if the version is a range."""


def read_wanted(root: Path, cwd: str, language: str, reads: Reads) -> list[Wanted]:
    """Return the pins of the nearest folder that has any, and the range in the nearest manifest that has one."""
    pins: list[Wanted] = []
    ranges: list[Wanted] = []
    for folder in parent_folders(cwd):
        if language == "node" and _pnpm_provides_node(root / folder, reads):
            return []
        pins = pins or list(_pins_in(root, folder, language, reads))
        ranges = ranges or _range_in(root, folder, language, reads)
    return pins + ranges


def unmet(wanted: list[Wanted], language: str, version: str) -> Wanted | None:
    """Return what `version` does not satisfy. If a folder has several pins, one match is enough."""
    pins = [each for each in wanted if not each.key]
    matching = [pin for pin in pins if _matches_pin(pin.text, language, version)]
    if pins and not matching:
        return pins[0]
    for each in wanted:
        if each.key and not _is_in_range(each.text, language, version):
            is_pinned = any(_numbers(pin.text) for pin in matching)
            # If a range excludes the whole pinned series, no version could satisfy both, so the pin decides.
            if not is_pinned or any(_is_in_range(each.text, language, end) for end in _series_ends(language, version)):
                return each
    return None


def _pins_in(root: Path, folder: str, language: str, reads: Reads) -> Iterator[Wanted]:
    for name in _VERSION_FILES[language]:
        for words in _lines(reads.text(root / folder / name)):
            yield from (Wanted(joined(folder, name), word) for word in words if "=" not in word[1:])
    for tool, *versions in _lines(reads.text(root / folder / ".tool-versions")):
        if tool in _TOOL_NAMES[language]:
            yield from (Wanted(joined(folder, ".tool-versions"), version) for version in versions)
    for name in MISE_FILES:
        tools = table(reads.toml(root / folder / name), "tools") if reads.watch(root / folder / name) else {}
        for value in (tools[tool] for tool in _TOOL_NAMES[language] if tool in tools):
            for each in value if isinstance(value, list) else [value]:
                yield Wanted(joined(folder, name), str(table(each).get("version", each)))
    if language == "node" and (pin := table(reads.json(root / folder / "package.json"), "volta").get("node")):
        yield Wanted(joined(folder, "package.json"), str(pin))


def _range_in(root: Path, folder: str, language: str, reads: Reads) -> list[Wanted]:
    if language == "node":
        path, key = joined(folder, "package.json"), "engines.node"
        text = table(reads.json(root / path), "engines").get("node")
    else:
        path, key = joined(folder, "pyproject.toml"), "requires-python"
        text = table(reads.toml(root / path), "project").get(key)
    return [Wanted(path, text, key)] if isinstance(text, str) else []


def _pnpm_provides_node(folder: Path, reads: Reads) -> bool:
    settings = reads.text(folder / ".npmrc") + "\n" + reads.text(folder / "pnpm-workspace.yaml")
    return bool(re.search(r"(?m)^\s*(?:use-node-version|useNodeVersion)\b", settings))


def _lines(text: str) -> list[list[str]]:
    return [words for line in text.splitlines() if (words := line.partition("#")[0].split())]


def _numbers(text: str) -> list[int]:
    """Return a version's numbers. An alias that moves, such as `lts/*` or `system`, has none."""
    if (name := re.sub(r"^lts[/-]", "", text.lower())) in _NODE_LTS:
        return [4 + 2 * _NODE_LTS.index(name)]
    found = re.fullmatch(_PINNED, text)
    return [int(number) for number in found[1].split(".")] if found else []


def _matches_pin(pin: str, language: str, version: str) -> bool:
    """Whether `version` has the pinned one's features. Patch releases add none, and a later minor Node removes none."""
    pinned, actual = _numbers(pin)[:2], _numbers(version)[:2]
    if language == "node" and pinned:
        return actual[0] == pinned[0] and actual >= pinned
    return actual[: len(pinned)] == pinned


def _series_ends(language: str, version: str) -> list[str]:
    major, minor, _ = version.split(".")
    if language == "node":
        return [f"{major}.0.0", f"{major}.999.0"]
    return [f"{major}.{minor}.0", f"{major}.{minor}.999"]


def _is_in_range(text: str, language: str, version: str) -> bool:
    """Whether `version` satisfies a range. A malformed range allows every version."""
    try:
        if language == "python":
            from packaging.specifiers import SpecifierSet

            return version in SpecifierSet(text)
        if _numbers(text):
            return _matches_pin(text, language, version)
        import nodesemver

        return bool(nodesemver.make_range(text, loose=True).test(version))
    except ValueError:
        return True

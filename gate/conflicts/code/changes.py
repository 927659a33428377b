"""Finds the symbols that a diff adds, changes or removes, and the symbols that it starts to use."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from gate.conflicts.code.languages.base import language_name, language_of
from gate.conflicts.code.outline import Chain, Outline, Reference
from gate.conflicts.code.parsing import Outlines
from gate.git.trees import EXECUTABLE, REGULAR, Change, Entry, changes_between

Effect = Literal["add", "modify", "remove", "rename", "move", "deprecate"]

MAX_PARSED_FILES = 500
BESIDE_SYMBOLS = ("import", "signature")
"""The roles whose removal can break a use, although no symbol is removed."""

_EMPTY = Outline({}, {}, [], [])


class Edit(NamedTuple):
    path: str
    name: str
    """Empty for the file as a whole."""
    effect: Effect
    line: int = 0
    """In the old file for a removal, otherwise in the new file."""
    to: str | None = None
    """Its new name, or its new file."""
    role: str = "file"
    """A definition's role, or `import`."""


class Use(NamedTuple):
    path: str
    chain: Chain
    line: int
    names: tuple[str, ...]
    """Search terms. They include the `search_name` of every edit that could break this use."""


class Changes(NamedTuple):
    edits: list[Edit]
    uses: list[Use]


def read_changes(outlines: Outlines, base: str, tip: str) -> Changes:
    changes = changes_between(outlines.repo, base, tip)
    # If there are too many files, skip new ones first, because they cannot remove a symbol.
    sources = sorted((each for each in changes if language_name(each.path)), key=lambda each: not each.old)
    old = _outlines(outlines, {each.path: each.old for each in sources[:MAX_PARSED_FILES]})
    new = _outlines(outlines, {each.path: each.new for each in sources[:MAX_PARSED_FILES]})
    edits = [edit for path in old for edit in _edits(path, old[path], new[path])]
    edits = _detect_moves(edits, old, new)
    uses = [use for path in old for use in _uses(path, old[path], new[path])]
    return Changes([*_file_edits(changes, edits), *edits], uses)


def search_name(edit: Edit) -> str:
    """Return the term to find in `Use.names`. An import's has its module, since only that and its importers use it."""
    leaf = edit.name.rpartition(".")[2]
    return f"{_stem(edit.path)}.{leaf}" if edit.role == "import" else leaf or _stem(edit.path)


def _outlines(outlines: Outlines, entries: dict[str, Entry | None]) -> dict[str, Outline]:
    blobs = {path: entry.oid for path, entry in entries.items() if entry and entry.mode in (REGULAR, EXECUTABLE)}
    absent = {path: _EMPTY._replace(open=bool(entry)) for path, entry in entries.items()}
    return absent | dict(zip(blobs, outlines.of(blobs.items()), strict=True))


def _edits(path: str, old: Outline, new: Outline) -> Iterator[Edit]:
    if any(side.open and not (side.definitions or side.imports or side.references) for side in (old, new)):
        return
    for name, now in new.definitions.items():
        was = old.definitions.get(name)
        if now.role == "signature":
            continue
        if was and now.deprecated and not was.deprecated:
            yield Edit(path, name, "deprecate", now.line, role=was.role)
        elif not was or was.digest != now.digest:
            yield Edit(path, name, "modify" if was or name in old.imports else "add", now.line, role=now.role)
    for name, was in old.definitions.items():
        if was.role == "signature":  # this matters only if the name itself remains
            if name not in new.definitions and name.partition("(")[0] in new.definitions:
                yield Edit(path, name, "remove", was.line, role=was.role)
        elif name.partition(".")[0] in new.imports.keys() - new.definitions.keys():  # now imported, so still available
            yield Edit(path, name, "modify", new.imports[name.partition(".")[0]][1], role=was.role)
        elif name not in new.definitions and was.role != "implementation":
            yield Edit(path, name, "remove", was.line, role=was.role)
    for name, (_, line) in old.imports.items():
        if name not in new.imports and name not in new.definitions:
            yield Edit(path, name, "remove", line, role="import")


def _detect_moves(edits: list[Edit], old: dict[str, Outline], new: dict[str, Outline]) -> list[Edit]:
    added = [edit for edit in edits if edit.effect == "add"]
    identical = {(edit.name.rpartition(".")[2], new[edit.path].definitions[edit.name].digest): edit for edit in added}
    renamed = {
        (edit.path, edit.name.rpartition(".")[0], new[edit.path].definitions[edit.name].digest): edit for edit in added
    }
    added_by_name = {edit.name: edit for edit in added}
    paired = []
    for edit in edits:
        if edit.effect == "remove" and edit.role not in BESIDE_SYMBOLS:
            owner, _, leaf = edit.name.rpartition(".")
            digest = old[edit.path].definitions[edit.name].digest
            same_name = added_by_name.get(edit.name)
            if same_name and not _is_edited_copy(edit, same_name, old[edit.path], new[same_name.path]):
                same_name = None
            if match := identical.get((leaf, digest)) or same_name:
                edit = edit._replace(effect="move", to=f"{match.path}::{match.name}")
            elif edit.role != "value" and (match := renamed.get((edit.path, owner, digest))):
                edit = edit._replace(effect="rename", to=match.name)
        paired.append(edit)
    return paired


def _is_edited_copy(removed: Edit, added: Edit, old: Outline, new: Outline) -> bool:
    """Whether a same-named definition is an edited copy: it keeps its package, a parameter or a member."""
    if posixpath.dirname(removed.path) == posixpath.dirname(added.path) and language_of(removed.path).has_packages:
        return True
    prefix = f"{removed.name}."
    before, after = (
        {*side.definitions[removed.name].parameters, *(name for name in side.definitions if name.startswith(prefix))}
        for side in (old, new)
    )
    return (removed.role == "type") == (added.role == "type") and (before == after or not before.isdisjoint(after))


def _file_edits(changes: Sequence[Change], edits: list[Edit]) -> Iterator[Edit]:
    added_paths = {each.new.oid: each.path for each in changes if each.new and not each.old}
    destinations: dict[str, set[str | None]] = {}
    for edit in edits:
        if edit.role != "import":
            destinations.setdefault(edit.path, set()).add(edit.to.rpartition("::")[0] if edit.to else None)
    for path, old, new in changes:
        if new or not old:
            yield Edit(path, "", "modify" if old else "add")
            continue
        # A deleted file has moved if all of its symbols have, or if it has none and its content is at a new path.
        moved_to = destinations.get(path, {added_paths.get(old.oid)})
        if all(moved_to):
            yield Edit(path, "", "move", to=min(filter(None, moved_to)))
        else:
            yield Edit(path, "", "remove")


def _uses(path: str, old: Outline, new: Outline) -> Iterator[Use]:
    before = Counter((each.chain, each.within) for each in old.references)
    new_references = []
    for reference in new.references:
        before[reference.chain, reference.within] -= 1
        if before[reference.chain, reference.within] < 0:
            new_references.append(reference)
    for name, definition in new.definitions.items():  # a new member uses its type
        if name not in old.definitions and (owner := name.rpartition(".")[0]) in old.definitions:
            new_references.append(Reference(tuple(owner.split(".")), definition.line, name))
    first: dict[Chain, int] = {}
    for reference in new_references:
        first.setdefault(reference.chain, reference.line)
    for chain, line in first.items():
        expanded = (*new.imports[chain[0]][0], *chain[1:]) if chain[0] in new.imports else chain
        parts = [word for link in expanded for word in (_module_words(link) if link[:1] == "@" else [link])]
        pairs = [f"{_stem(path)}.{chain[0]}", *map(".".join, pairwise(parts))]
        if chain[0][:1] == "@" or chain[0] in new.imports:  # `from . import x` and `crate::x` do not name their module
            pairs += [f"{module}.{parts[0]}" for module in (*path.split("/")[-3:-1], "lib", "main") if parts]
        yield Use(path, chain, line, tuple(dict.fromkeys([*parts, *pairs])))


def _module_words(link: str) -> list[str]:
    words = re.findall(r"[^./@~]+", re.sub(r"\.[cm]?[jt]sx?$", "", link))
    return [word for word in words if word not in ("index", "crate", "super", "self")]


def _stem(path: str) -> str:
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    return posixpath.basename(folder) if stem in ("__init__", "index", "mod") else stem

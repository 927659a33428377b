"""What a diff does to symbols: which it adds, changes or takes away, and which it starts to use."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from gate.conflicts.code.languages import language_name, language_of
from gate.conflicts.code.outline import Chain, Outline, Reference
from gate.conflicts.code.parsing import Outlines
from gate.git.trees import EXECUTABLE, REGULAR, Change, Entry, changes_between

Effect = Literal["add", "modify", "remove", "rename", "move", "deprecate"]

MAX_PARSED_FILES = 500
BESIDE_SYMBOLS = ("import", "signature")
"""The roles whose removal can break a use, though no symbol goes."""

_EMPTY = Outline({}, {}, [], [])


class Edit(NamedTuple):
    path: str
    name: str
    """Empty for the file as a whole."""
    effect: Effect
    line: int = 0
    """In the old file for what is taken away, else in the new."""
    to: str | None = None
    """Its new name, or its new file."""
    role: str = "file"
    """A definition's role, or `import`."""


class Use(NamedTuple):
    path: str
    chain: Chain
    line: int
    names: tuple[str, ...]
    """What to search by: the `search_name` of any edit that could break it is among these."""


class Changes(NamedTuple):
    edits: list[Edit]
    uses: list[Use]


def read_changes(outlines: Outlines, base: str, tip: str) -> Changes:
    changes = changes_between(outlines.repo, base, tip)
    # Where there are too many, new files go unread first: they can take nothing away.
    sources = sorted((each for each in changes if language_name(each.path)), key=lambda each: not each.old)
    old = _outlines(outlines, {each.path: each.old for each in sources[:MAX_PARSED_FILES]})
    new = _outlines(outlines, {each.path: each.new for each in sources[:MAX_PARSED_FILES]})
    edits = [edit for path in old for edit in _edits(path, old[path], new[path])]
    edits = _paired(edits, old, new)
    uses = [use for path in old for use in _uses(path, old[path], new[path])]
    return Changes([*_file_edits(changes, edits), *edits], uses)


def search_name(edit: Edit) -> str:
    """Removing `import os` matters only to its own file and to those that import from that, so it has both names."""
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
        if was.role == "signature":  # it tells something only where the name itself stays
            if name not in new.definitions and name.partition("(")[0] in new.definitions:
                yield Edit(path, name, "remove", was.line, role=was.role)
        elif name.partition(".")[0] in new.imports.keys() - new.definitions.keys():  # it is still to be had here
            yield Edit(path, name, "modify", new.imports[name.partition(".")[0]][1], role=was.role)
        elif name not in new.definitions and was.role != "implementation":
            yield Edit(path, name, "remove", was.line, role=was.role)
    for name, (_, line) in old.imports.items():
        if name not in new.imports and name not in new.definitions:
            yield Edit(path, name, "remove", line, role="import")


def _paired(edits: list[Edit], old: dict[str, Outline], new: dict[str, Outline]) -> list[Edit]:
    """A removal with a matching addition is a move or a rename."""
    added = [edit for edit in edits if edit.effect == "add"]
    alike = {(edit.name.rpartition(".")[2], new[edit.path].definitions[edit.name].digest): edit for edit in added}
    renamed = {
        (edit.path, edit.name.rpartition(".")[0], new[edit.path].definitions[edit.name].digest): edit for edit in added
    }
    namesakes = {edit.name: edit for edit in added}
    paired = []
    for edit in edits:
        if edit.effect == "remove" and edit.role not in BESIDE_SYMBOLS:
            (owner, _, leaf), digest = edit.name.rpartition("."), old[edit.path].definitions[edit.name].digest
            namesake = namesakes.get(edit.name)
            if namesake and not _is_same_thing(edit, namesake, old[edit.path], new[namesake.path]):
                namesake = None
            if twin := alike.get((leaf, digest)) or namesake:
                edit = edit._replace(effect="move", to=f"{twin.path}::{twin.name}")
            elif edit.role != "value" and (twin := renamed.get((edit.path, owner, digest))):
                edit = edit._replace(effect="rename", to=twin.name)
        paired.append(edit)
    return paired


def _is_same_thing(gone: Edit, come: Edit, old: Outline, new: Outline) -> bool:
    """Whether a namesake with another text is an edited copy: it keeps its package, or a parameter or a member."""
    if posixpath.dirname(gone.path) == posixpath.dirname(come.path) and language_of(gone.path).has_packages:
        return True
    prefix = f"{gone.name}."
    before, after = (
        {*side.definitions[gone.name].parameters, *(name for name in side.definitions if name.startswith(prefix))}
        for side in (old, new)
    )
    return (gone.role == "type") == (come.role == "type") and (before == after or not before.isdisjoint(after))


def _file_edits(changes: list[Change], edits: list[Edit]) -> Iterator[Edit]:
    arrived = {each.new.oid: each.path for each in changes if each.new and not each.old}
    fates: dict[str, set[str | None]] = {}
    for edit in edits:
        if edit.role != "import":
            fates.setdefault(edit.path, set()).add(edit.to.rpartition("::")[0] if edit.to else None)
    for path, old, new in changes:
        went = fates.get(path, {None})
        if new or not old:
            yield Edit(path, "", "modify" if old else "add")
        elif to := (all(went) and min(filter(None, went))) or (path not in fates and arrived.get(old.oid)):
            yield Edit(path, "", "move", to=to)
        else:
            yield Edit(path, "", "remove")


def _uses(path: str, old: Outline, new: Outline) -> Iterator[Use]:
    before = Counter((each.chain, each.within) for each in old.references)
    fresh = []
    for reference in new.references:
        before[reference.chain, reference.within] -= 1
        if before[reference.chain, reference.within] < 0:
            fresh.append(reference)
    for name, definition in new.definitions.items():  # a new member builds on its type
        if name not in old.definitions and (owner := name.rpartition(".")[0]) in old.definitions:
            fresh.append(Reference(tuple(owner.split(".")), definition.line, name))
    first: dict[Chain, int] = {}
    for reference in fresh:
        first.setdefault(reference.chain, reference.line)
    for chain, line in first.items():
        meant = (*new.imports[chain[0]][0], *chain[1:]) if chain[0] in new.imports else chain
        parts = [word for link in meant for word in (_module_words(link) if link[:1] == "@" else [link])]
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

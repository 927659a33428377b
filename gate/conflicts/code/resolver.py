"""Follows a reference through imports, re-exports and bases to what it names, within one tree."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from gate.conflicts.code.languages.base import language_name, language_of
from gate.conflicts.code.outline import UNKNOWN, UNREADABLE, Chain, Outline
from gate.conflicts.code.parsing import Outlines
from gate.git.tree_search import files_with_word
from gate.git.trees import blob_ids, read_blobs

Symbol = tuple[str, str]
"""A file and a qualified name in it. An empty name means the module itself."""

_MAX_STEPS = 200
_MAX_MENTIONS = 300


class Resolution(NamedTuple):
    trail: tuple[Symbol, ...] = ()
    """Every definition and import that it passed through."""
    missing: str | None = None
    """The name that is definitely not defined where the reference expects it."""
    outside: tuple[str, str, str] | None = None
    """For a reference to an external module: the importing file, the module and the imported name."""
    unsure: bool = False

    @property
    def found(self) -> bool:
        return not (self.missing or self.outside or self.unsure)

    def after(self, *steps: Symbol) -> "Resolution":
        return self._replace(trail=(*steps, *self.trail))


class Codebase:
    """A tree's source files. `replaced` overrides the blobs of some paths."""

    def __init__(self, outlines: Outlines, tree: str, replaced: dict[str, str] | None = None) -> None:
        self._outlines = outlines
        self._tree = tree
        self.replaced = replaced or {}
        self._settings: dict[tuple[str, str], str] = {}
        self._located: dict[tuple[str, str, str], list[str] | None] = {}
        self._steps = 0

    @cached_property
    def files(self) -> dict[str, str]:
        return blob_ids(self._outlines.repo, self._tree) | self.replaced

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return _grouped(self.files, 2)

    @cached_property
    def by_folder(self) -> dict[str, list[str]]:
        return _grouped(self.files, 0)

    def with_blob(self, path: str, oid: str) -> "Codebase":
        other = Codebase(self._outlines, self._tree)
        other.files = self.files | {path: oid}
        return other

    def ending(self, tail: str) -> list[str]:
        return [path for path in self._by_name.get(posixpath.basename(tail), ()) if f"/{path}".endswith(f"/{tail}")]

    @cached_property
    def folders(self) -> set[str]:
        split = (folder.split("/") for folder in self.by_folder)
        return {"/".join(parts[:end]) for parts in split for end in range(len(parts) + 1)}

    def setting(self, path: str, pattern: str) -> str:
        """Return the first group of `pattern` in a manifest, or an empty string."""
        if (path, pattern) not in self._settings:
            content = b"".join(read_blobs(self._outlines.repo, [self.files[path]]).values())
            match = re.search(pattern, content.decode(errors="replace"))
            self._settings[path, pattern] = match[1] if match else ""
        return self._settings[path, pattern]

    def outlines(self, paths: list[str]) -> dict[str, Outline]:
        return dict(zip(paths, self._outlines.of((path, self.files[path]) for path in paths), strict=True))

    def outline(self, path: str) -> Outline:
        return self.outlines([path])[path] if path in self.files else UNREADABLE

    def files_containing(self, word: str) -> dict[str, Outline] | None:
        """Return the outlines of the source files that contain a word, or None if there are too many."""
        hits = files_with_word(self._outlines.repo, self._tree, word)
        paths = [path for path in hits if language_name(path)]
        return self.outlines(paths) if len(paths) <= _MAX_MENTIONS else None

    def locate(self, file: str, module: str, name: str) -> list[str] | None:
        if (key := (file, module, name)) not in self._located:
            self._located[key] = language_of(file).locate(self, *key)
        return self._located[key]

    def resolve(self, file: str, chain: Chain) -> Resolution:
        self._steps = 0
        return self._in_file(file, chain)

    def _in_file(self, file: str, chain: Chain) -> Resolution:
        """Resolve `chain` as it is written in `file`."""
        self._steps += 1
        if chain[:1] == UNKNOWN or self._steps > _MAX_STEPS or not language_name(file):  # imports may form a cycle
            return Resolution(unsure=True)
        if chain[0].startswith("@"):
            return self._in_module(file, chain[0][1:], chain[1:])
        language = language_of(file)
        siblings = self.locate(file, "", chain[0]) if language.has_packages else None
        result = self._in_files([file, *(siblings or ())], chain, importer=file)
        if result.missing and not result.trail:
            if language.names_modules and self.locate(file, chain[0], ""):
                return self._in_module(file, chain[0], chain[1:])
            if chain[0] in language.ambient:
                return Resolution(unsure=True)
        return result

    def _in_module(self, file: str, module: str, chain: Chain) -> Resolution:
        name = chain[0] if chain else ""
        files = self.locate(file, module, name)
        if files is None:
            return Resolution(outside=(file, module, name))
        language = language_of(file)
        entered = [] if language.has_packages else [(path, "") for path in files]
        if not chain:
            return Resolution(tuple(entered))
        inner = f"{module}{'' if module.endswith('.') else '.'}{name}"
        is_submodule = language.has_submodules and self.locate(file, inner, "") is not None
        # `from . import x` in a package's own file means the submodule, not the name that this very import binds.
        result = Resolution(missing=name) if is_submodule and files == [file] else self._in_files(files, chain)
        if is_submodule and not result.trail:
            result = self._in_module(file, inner, chain[1:])
        return result.after(*entered)

    def _in_files(self, files: list[str], chain: Chain, importer: str | None = None) -> Resolution:
        """Look for `chain` in the files of one module. `importer` is the file that contains the reference."""
        name = chain[0]
        outlines = self.outlines([path for path in dict.fromkeys(files) if path in self.files])
        importers = {path for path in outlines if not (language_name(path) and language_of(path).has_packages)}
        visible = [path for path in outlines if path == importer or path in importers]
        for path, outline in outlines.items():
            if name in outline.definitions:
                return self._in_definition(path, name, chain[1:])
            if path in visible and name in outline.imports:
                return self._in_file(path, (*outline.imports[name][0], *chain[1:])).after((path, name))
        unsure = any(outline.open for outline in outlines.values())
        for path in visible:
            for star in outlines[path].stars:
                result = self._in_file(path, (*star, *chain))
                if any(step.rpartition(".")[2] == name for _, step in result.trail):
                    return result
                unsure |= result.missing != name and not (result.outside and language_of(path).has_packages)
        return Resolution(unsure=True) if unsure else Resolution(missing=name)

    def _in_definition(self, file: str, owner: str, chain: Chain) -> Resolution:
        """Resolve `chain` as a member of the definition `owner`."""
        here = (file, owner)
        language = language_of(file)
        if chain[:1] == ("prototype",):
            chain = chain[1:]
        if not chain:
            return Resolution((here,))
        name = f"{owner}.{chain[0]}"
        definition = self.outline(file).definitions[owner]
        siblings = self.locate(file, "", owner) if language.has_packages else None
        outlines = self.outlines([file, *(siblings or ())])
        for path, outline in outlines.items():
            if name in outline.definitions:
                return self._in_definition(path, name, chain[1:]).after(here)
        bare = chain[0].partition("(")[0]
        unsure = (definition.role != "type" and not definition.bases) or bare in language.ambient
        unsure |= f"{owner}.{bare}(*)" in outlines[file].definitions and bare != chain[0]
        unsure |= not file.endswith(".py") and any(outline.open for outline in outlines.values())
        for base in definition.bases:
            result = self._in_file(file, (*base, *chain))
            if any(step.endswith(f".{chain[0]}") for _, step in result.trail):
                return result.after(here)
            unsure |= result.missing != chain[0]
        return Resolution((here,), unsure=True) if unsure else Resolution((here,), missing=chain[0])


def _grouped(paths: Iterable[str], part: int) -> dict[str, list[str]]:
    """Group paths by folder (`part` 0) or by file name (`part` 2)."""
    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault(path.rpartition("/")[part], []).append(path)
    return groups

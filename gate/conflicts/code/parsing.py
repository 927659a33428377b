"""Parses blobs into outlines. Each blob is parsed once, and its outline is cached permanently."""

from collections.abc import Iterable

from checks.cache import Cache
from gate.conflicts.code.languages.base import language_name, language_of
from gate.conflicts.code.outline import UNREADABLE, Definition, Outline, Reference
from gate.git.repository import GATE_FOLDER, Repository
from gate.git.trees import read_small_blobs

FORMAT = "2"
"""Increase this whenever the readers' output changes."""

MAX_BYTES = 1 << 20
_MAX_AVERAGE_LINE = 500  # a file with longer lines is minified or generated
_BATCH = 200


class Outlines:
    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self._cache = Cache(repo.common_dir / GATE_FOLDER / "outlines", FORMAT)
        self._known: dict[tuple[str | None, str], Outline] = {}

    def of(self, blobs: Iterable[tuple[str, str]]) -> list[Outline]:
        """Return an outline for each (path, blob id). The path only selects the language."""
        paths = [((language_name(path), oid), path) for path, oid in blobs]
        unparsed = {}
        for key, path in paths:
            if key not in self._known:
                if key[0] and (stored := self._cache.get(key)):
                    definitions, imports, stars, references, *rest = stored
                    typed = {name: Definition._make(each) for name, each in definitions.items()}
                    self._known[key] = Outline(typed, imports, stars, list(map(Reference._make, references)), *rest)
                elif key[0]:
                    unparsed[key] = path
        waiting = list(unparsed)
        for start in range(0, len(waiting), _BATCH):
            batch = waiting[start : start + _BATCH]
            contents = read_small_blobs(self.repo, [oid for _, oid in batch], MAX_BYTES)
            for key in batch:
                if key[1] in contents:
                    outline = self._known[key] = parse(unparsed[key], contents[key[1]])
                    definitions = {name: tuple(each) for name, each in outline.definitions.items()}
                    references = [tuple(each) for each in outline.references]
                    self._cache.put(key, (definitions, outline.imports, outline.stars, references, *outline[4:]))
        return [self._known.get(key, UNREADABLE) for key, _ in paths]


def parse(path: str, content: bytes) -> Outline:
    from tree_sitter import Language, Parser

    if len(content) > 10_000 and len(content) > _MAX_AVERAGE_LINE * content.count(b"\n"):
        return UNREADABLE
    language = language_of(path)
    tree = Parser(Language(language.grammar())).parse(content)
    try:
        return language.reader().read(tree.root_node)
    except (RecursionError, IndexError, ValueError):  # nested too deeply, or a node lacks its usual children
        return UNREADABLE

"""One commit's files, and which of them import or name another. It uses regular expressions, to load no parser."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeVar

from checks.cache import Cache
from checks.files.checkout import is_within, joined, parent_folders
from gate.git.repository import Repository
from gate.git.tree_search import files_with_any
from gate.git.trees import Change, Tree, blob_ids, read_small_blobs
from gate.verify.test_files import names

SCRIPT_ENDINGS = ("", ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".tsx", ".json", "/index.js", "/index.ts")
_PYTHON_IMPORT = r"(?m)(?:^|;)[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|(?:\\\n|[^\n#;])+)"
_SCRIPT_IMPORT = r"""\b(?:from|import|require|require_relative)[ (]*["']([^"'\n]+)["']"""
_COMMENT_LINE = r"(?m)^[ \t]*(?://|/?\*|#).*"
_QUALIFIED_IMPORT = r"(?m)^[ \t]*(?:import|use|(?:pub\S* )?mod) +(?:static +)?([\w.:\\]+)"
_STRING = r"""["'`]([^"'`\s]+)["'`]"""


T = TypeVar("T")


def module_of(path: str) -> str:
    """Return the path by which a file is imported: without a suffix, and the folder for an index file."""
    stem = posixpath.splitext(path)[0]
    is_index = posixpath.basename(stem) in ("__init__", "index", "mod") or path.endswith(".go")
    return posixpath.dirname(stem) if is_index and "/" in stem else stem


class Sources:
    def __init__(self, repo: Repository, cache: Cache, commit: str) -> None:
        self._repo = repo
        self._cache = cache
        self._commit = commit
        self.base: tuple[Sources, list[Change]] | None = None
        """The files that these were derived from by `after`, and the changes."""
        self._texts: dict[str, str] = {}
        self._searched: set[str] = set()
        self._hits: set[str] = set()

    @cached_property
    def paths(self) -> dict[str, str]:
        return blob_ids(self._repo, self._commit)

    @cached_property
    def folders(self) -> set[str]:
        parents = {posixpath.dirname(path) or "." for path in self.paths}
        return {folder for parent in parents for folder in parent_folders(parent)}

    def after(self, commit: str, changes: list[Change]) -> "Sources":
        """Return the files of `commit`, which differs from this one by `changes`."""
        later = Sources(self._repo, self._cache, commit)
        later.base = self, changes
        return later

    def paths_where(self, test: Callable[[str], bool]) -> list[str]:
        """Return the paths that pass a named test of the path alone. The base's are cached, as a tree can be large."""
        if self.base:
            base, changes = self.base
            kept = set(base.paths_where(test)).difference(change.path for change in changes)
            return sorted(kept.union(change.path for change in changes if change.new and test(change.path)))
        return self.remember(("paths where", test.__name__), lambda: [*filter(test, self.paths)])

    def remember(self, key: object, compute: Callable[[], T]) -> T:
        """Cache a result that depends only on `key` and these files."""
        return self._cache.remember((self._commit, key), compute)

    def read(self, paths: Iterable[str]) -> dict[str, str]:
        """Return the text of each file that exists. A very large one reads as empty."""
        wanted = [path for path in paths if path in self.paths]
        if unread := [path for path in wanted if path not in self._texts]:
            blobs = read_small_blobs(self._repo, (self.paths[path] for path in unread), Tree.MAX_TEXT_BYTES)
            self._texts |= {path: blobs.get(self.paths[path], b"").decode("utf-8-sig", "replace") for path in unread}
        return {path: self._texts[path] for path in wanted}

    def text(self, path: str) -> str:
        """Return a file's text, or "" if it does not exist."""
        return self.read([path]).get(path, "")

    def search(self, paths: Iterable[str]) -> None:
        """Find the files that may refer to these paths. Call it for many at once, to save Git processes."""
        if words := {_word(path) for path in paths} - self._searched:
            self._searched |= words
            self._hits.update(filter(names.is_code, files_with_any(self._repo, self._commit, words)))

    def users(self, path: str) -> Iterator[str]:
        """Yield the source files that import a module or something in a folder, or that name a data file."""
        self.search([path])
        word = _word(path)
        for file, text in self.read(sorted(self._hits)).items():
            if word in text and not is_within(file, path) and self._refers(file, text, path):
                yield file

    def mentioning(self, folder_name: str) -> list[str]:
        """Return the source files with a string that has this folder name, such as "fixtures/one.json"."""
        self.search([folder_name])
        pattern = re.compile(rf"""["'`/]{re.escape(folder_name)}["'`/]""")
        return [file for file, text in self.read(sorted(self._hits)).items() if pattern.search(text)]

    def containing(self, words: list[str]) -> dict[str, str]:
        """Return the text of the source files that have one of these words."""
        self.search(words)
        return {file: text for file, text in self.read(sorted(self._hits)).items() if any(w in text for w in words)}

    def imports(self, alias: str) -> bool:
        """Whether a script has an import that an alias such as `@`, `lib/*` or `../a.js` would match."""
        pattern = re.escape(alias.rstrip("/")).replace(r"\*", ".*") + "(/.*)?"
        texts = self.containing(re.findall(r"\w+", alias)[-1:] or ["import", "require"]).values()
        return any(re.fullmatch(pattern, each) for text in texts for each in re.findall(_SCRIPT_IMPORT, text))

    def scripts_imported_by(self, files: Iterable[str]) -> set[str]:
        """Return the files that these scripts import by a relative path, directly or through others."""
        found: set[str] = set()
        while texts := self.read(files):
            imports = ((file, each) for file, text in texts.items() for each in re.findall(_SCRIPT_IMPORT, text))
            stems = {joined(file, "..", re.sub(r"\.[cm]?js$", "", each)) for file, each in imports if each[0] == "."}
            files = {stem + end for stem in stems for end in SCRIPT_ENDINGS if stem + end in self.paths} - found
            found.update(files)
        return found

    def _refers(self, file: str, text: str, path: str) -> bool:
        is_folder = path in self.folders
        target = path if is_folder else module_of(path)
        if not is_folder and not names.is_code(path):
            return any(f"/{each}".endswith(f"/{posixpath.basename(path)}") for each in re.findall(_STRING, text))
        if not is_folder and _language(file) != _language(path):
            return False
        return any(is_within(each, target) for each in self._imported(file, text, target))

    def _imported(self, file: str, text: str, target: str) -> Iterator[str]:
        """Yield the paths that a file's imports may mean. A search path can start at any folder above `target`."""
        roots = list(parent_folders(posixpath.dirname(target) or "."))
        if file.endswith((".py", ".pyi")):
            roots = [root for root in roots if root == posixpath.dirname(file) or not self.is_package(root)]
            for origin, listed in re.findall(_PYTHON_IMPORT, text):
                dots = len(origin) - len(origin.lstrip("."))
                for name in re.findall(r"([\w.*]+)(?:\s+as\s+\w+)?", re.sub("#.*", "", listed)):
                    module = f"{origin}.{name}".lstrip(".").replace(".", "/")
                    yield from (joined(root, module) for root in ([joined(file, *[".."] * dots)] if dots else roots))
        elif file.endswith(".go"):
            yield from (target for each in re.findall(_STRING, text) if f"/{target}/" in f"{each}/")
        elif file.endswith((".rs", ".java", ".kt", ".scala", ".php")):
            for each in re.findall(_QUALIFIED_IMPORT, re.sub(r"#\[cfg\(test\)\]\s*.*", "", text)):
                module = re.sub(r"[.:\\]+", "/", each.removeprefix("crate::")).lstrip("/")
                yield from (joined(root, module) for root in roots)
        else:
            for each in re.findall(_SCRIPT_IMPORT, re.sub(_COMMENT_LINE, "", text)):
                module = re.sub(r"\.([cm]?[jt]sx?|rb)$", "", each)
                if each.startswith("."):
                    yield joined(file, "..", module)
                elif "/" in each or file.endswith(".rb"):  # possibly an alias, such as @/lib
                    yield from (joined(root, re.sub(r"^[@~#$]\w*/", "", module)) for root in roots)

    def is_package(self, folder: str) -> bool:
        return folder not in ("", ".") and f"{folder}/__init__.py" in self.paths


def _word(path: str) -> str:
    return posixpath.basename(module_of(path) if names.is_code(path) else path)


def _language(path: str) -> str:
    return ".js" if names.is_script(path) or path.endswith((".vue", ".svelte")) else posixpath.splitext(path)[1][:3]

"""Three-way merges that touch no checkout and ignore all settings and merge drivers, except `merge=union`."""

import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from checks.errors import GateError
from gate.git.command import Git
from gate.git.diffs.hunks import LARGE_EDIT
from gate.git.history import as_pathspecs
from gate.git.repository import Repository

_NO_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
    "GIT_ATTR_NOSYSTEM": "1",
}
_NOT_DRIVERS = ("unspecified", "set", "unset", "text", "binary")
_CONFIG = """\
[core]
repositoryFormatVersion = 1
bare = true
attributesFile = /dev/null
[merge "myers"]
driver = git merge-file %A %O %B || exit 1
[extensions]
"""


class Merged(NamedTuple):
    tree: str
    conflicts: list[str] | None
    """None where the merge is clean. Some conflicts, such as a folder split in two, name no path."""


class Sandbox:
    """An empty repository that shares the real one's objects. There, `merge=ours` could silently drop work."""

    def __init__(self, repo: Repository, folder: Path, *, keep: bool) -> None:
        self._repo, self._folder = repo, folder
        self._env = _NO_SETTINGS | {"GIT_DIR": str(folder)}
        (folder / "refs").mkdir()
        (folder / "info").mkdir()
        (folder / "HEAD").write_text("ref: refs/heads/none\n")
        (folder / "config").write_text(f"{_CONFIG}objectFormat = {repo.hash_name}\n")
        if keep:
            self._env["GIT_OBJECT_DIRECTORY"] = str(repo.common_dir / "objects")
        else:
            (folder / "objects" / "info").mkdir(parents=True)
            (folder / "real").symlink_to(repo.common_dir / "objects")  # not every path can be written in `alternates`
            (folder / "objects" / "info" / "alternates").write_text("../real\n")
        if (repo.common_dir / "shallow").exists():
            shutil.copy(repo.common_dir / "shallow", folder)

    def _git(self, *args: str, ok: Container[int] = (0,)) -> Git:
        return Git(self._folder, *args, env=self._env, ok=ok)

    def merge(self, ours: str, theirs: str, base: str | None = None) -> Merged:
        """Merge as landing does: like `merge_plainly`, but a file that `ours` marks `merge=union` keeps both sides.

        Git's union also restores a line that one side deleted next to the other's edit. That stays a conflict.
        """
        plain = self.merge_plainly(ours, theirs, base)
        conflicts = plain.conflicts or []
        if not (marked := self.union_paths(ours, conflicts)):
            return plain
        if not (start := base or self._repo.merge_base(ours, theirs)):
            return plain
        united = self.merge_plainly(ours, theirs, base, union=marked)
        resolved = marked - set(united.conflicts or ())
        for side in (ours, theirs):
            resolved = self.paths_with_edit(start, side, united.tree, resolved)
        if remaining := [path for path in conflicts if path not in resolved]:
            return Merged(plain.tree, remaining)
        return united

    def merge_plainly(
        self,
        ours: str,
        theirs: str,
        base: str | None = None,
        *,
        follow_folders: bool = False,
        union: Iterable[str] = (),
    ) -> Merged:
        """Merge two commits over their merge base, or two commits or trees over `base`.

        A file added to a folder that the other side renamed is a conflict, or with `follow_folders` moves along.
        """
        sides = self._as_children_of(base, ours, theirs) if base else [ours, theirs]
        self._set_drivers(dict.fromkeys(self._large_edits(*sides), "myers") | dict.fromkeys(union, "union"))
        folders = f"merge.directoryRenames={'true' if follow_folders else 'conflict'}"
        command = ("-c", folders, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", *sides)
        reply = self._git(*command, ok=(0, 1, 128))
        if not reply.output():
            # A partial clone fetches a blob when it is first read, which only the real repository knows how to do.
            for side in (ours, theirs):
                start = base or self._repo.merge_base(ours, theirs) or side
                Git(self._repo.root, "diff-tree", "-r", "--shortstat", start, side, "--").wait()
            reply = self._git(*command, ok=(0, 1))
        if not reply.output():  # exit 1 means a conflict or a bad commit
            raise GateError("GIT_ERROR", f"git merge-tree failed: {reply.stderr()}")
        tree, *paths = reply.fields()
        return Merged(tree, paths if reply.wait() else None)

    def union_paths(self, commit: str, paths: Collection[str]) -> set[str]:
        """Return the `paths` that the commit's own .gitattributes files mark `merge=union`."""
        return {path for path, driver in self.drivers(commit, paths).items() if driver == "union"}

    def drivers(self, commit: str, paths: Collection[str]) -> dict[str, str]:
        """Return the merge driver that the commit's own .gitattributes files name for each of `paths` that has one."""
        if not paths:
            return {}
        self._set_drivers({})
        env = self._env | {"GIT_INDEX_FILE": str(self._folder / "attributes-index")}
        Git(self._folder, "read-tree", commit, env=env).wait()
        request = os.fsencode("".join(f"{path}\0" for path in paths))
        fields = Git(self._folder, "check-attr", "--cached", "-z", "--stdin", "merge", stdin=request, env=env).fields()
        return {path: name for path, name in zip(fields[::3], fields[2::3], strict=True) if name not in _NOT_DRIVERS}

    def paths_with_edit(self, base: str, commit: str, tip: str, paths: set[str]) -> set[str]:
        """Return the text files among `paths` in which a shortest edit from `base` to `tip` includes `base..commit`."""
        if not paths:
            return paths
        # The second option also ignores a last line's missing newline, which a union has to add.
        options = ("--minimal", "--ignore-cr-at-eol")
        spans = [(base, commit), (commit, tip), (base, tip)]
        own, rest, whole = (self._changed_lines(*options, *ends, paths=paths) for ends in spans)
        return {path for path in paths if own[path] and own[path] + rest[path] == whole[path]}

    def differences(self, one: str, other: str) -> set[str]:
        return set(self._git("diff-tree", "-r", "-z", "--name-only", one, other, "--").fields())

    def distances(self, one: str, other: str, paths: Collection[str]) -> Counter[str]:
        """Return the number of added and deleted lines in each file between two trees."""
        return self._changed_lines("--minimal", one, other, paths=paths)

    def _changed_lines(self, *args: str, paths: Collection[str] = (), ok: Container[int] = (0,)) -> Counter[str]:
        options = ("-r", "-z", "--numstat", "--no-renames")
        diff = self._git("--literal-pathspecs", "diff-tree", *options, *args, "--", *as_pathspecs([*paths]), ok=ok)
        rows = (field.split("\t", 2) for field in diff.fields())
        return Counter({path: int(added) + int(deleted) for added, deleted, path in rows if added.isdigit()})

    def _large_edits(self, ours: str, theirs: str) -> list[str]:
        """Return the files that differ in too many lines for histogram diff, which `merge-tree` always uses."""
        # A partial clone may lack the blobs. `merge_plainly` deals with that.
        lines = self._changed_lines("--diff-filter=M", ours, theirs, ok=(0, 128))
        return [path for path, count in lines.items() if count > LARGE_EDIT]

    def _set_drivers(self, drivers: dict[str, str]) -> None:
        patterns = {re.sub(rb"[^\w/.-]", b"?", os.fsencode(path)).decode(): name for path, name in drivers.items()}
        lines = (f"/{pattern} merge={name}\n" for pattern, name in patterns.items())
        (self._folder / "info" / "attributes").write_text("".join(lines))

    def _as_children_of(self, base: str, *commits: str) -> list[str]:
        """Write children of `base` with these commits' trees. `merge-tree --merge-base` needs Git 2.40."""
        trees = self._git("rev-parse", *(f"{commit}^{{tree}}" for commit in commits)).text().split()
        person = "foremerge <> 0 +0000"
        for tree in trees:
            (self._folder / tree).write_text(f"tree {tree}\nparent {base}\nauthor {person}\ncommitter {person}\n\n")
        return self._git("hash-object", "-w", "-t", "commit", *trees).text().split()


@contextmanager
def sandbox(repo: Repository, *, keep: bool = False) -> Iterator[Sandbox]:
    """Yield a temporary sandbox. Merged trees are written to the real repository only with `keep`."""
    with tempfile.TemporaryDirectory(prefix="foremerge-") as folder:
        yield Sandbox(repo, Path(folder), keep=keep)

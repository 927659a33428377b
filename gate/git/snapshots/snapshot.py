"""Records exactly what a worktree contains, and later detects whether it has changed.

`git status` can miss changes (assume-unchanged, skip-worktree, a restored mtime, a lossy filter), so it is not used.
The stat index tells which files may have changed, and those are hashed here.
"""

import os
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from checks.errors import GateError
from checks.files.fingerprint import CLOCK_TICK_NS, stamp
from gate.git.command import Git
from gate.git.repository import Head, Repository
from gate.git.snapshots.head_log import commits_since, log_position
from gate.git.snapshots.listings import outermost, start_ignored, start_untracked
from gate.git.snapshots.stat_index import StatIndex, on_index, racy_cutoff_ns
from gate.git.snapshots.working_files import FileState, as_checked_out, read_file, same_state
from gate.git.trees import GITLINK, Entry, parse_raw_diff, start_diff

_BACKDATED_NS = 50_000_000
_MANY_SUSPECTS = 2000


class SnapshotChanges(NamedTuple):
    tracked: list[str]
    """Written to since the snapshot, even if they were put back."""
    restored: list[str]
    """The `tracked` paths that have their original content again."""
    head_moved: bool
    untracked: dict[str, FileState | None]
    """New, written to or gone."""
    newly_ignored: set[str]


class _Survey(NamedTuple):
    expected: dict[str, Entry | None]
    """HEAD's entry for each path that the index cannot prove unchanged."""
    missing: set[str]
    untracked: list[str]
    ignored: tuple[str, ...]
    moved: dict[str, Entry | None]
    has_same_paths: bool
    """Whether HEAD has the index's paths, modes and attributes."""


class Snapshot:
    """One worktree at one moment, submodules included."""

    def __init__(self, repo: Repository, head: Head | None = None, *, freshen: bool = False) -> None:
        """`freshen` touches files that changed but kept an old mtime, which make and caches would miss."""
        repo.require_worktree()
        self.repo = repo
        self.taken_ns = time.time_ns() - CLOCK_TICK_NS
        """A file with an earlier ctime was there for the snapshot."""
        self._log_position = log_position(repo)
        self.head = head or repo.head()
        earlier = StatIndex.load(repo)
        self.index, survey = _survey(repo, self.head.tree, earlier)
        self.moved = survey.moved
        """How HEAD differs from the index's tree."""
        cutoff = racy_cutoff_ns()
        self._states = {path: None if path in survey.missing else read_file(repo, path) for path in survey.expected}
        backdated = self._backdated(freshen) if earlier else set()
        self.edited = self._differences(survey.expected)
        """The tracked paths that differ from HEAD, with their current entries."""
        self.untracked = _read_untracked(repo, survey.untracked)
        """The value is None for a nested repository."""
        self.ignored = survey.ignored
        self._update_index(survey.expected, cutoff, self.edited.keys() | backdated)
        self.submodules = {
            path: Snapshot(Repository.discover(repo.root / path), freshen=freshen)
            for path in self.index.submodules
            if (repo.root / path / ".git").exists()
        }
        for path, inner in self.submodules.items():
            self.untracked |= {f"{path}/{name}": state for name, state in inner.untracked.items()}
            self.ignored += tuple(f"{path}/{name}" for name in inner.ignored)
            self.edited |= {f"{path}/{name}": entry for name, entry in inner.edited.items()}
            if inner.head.commit != self.index.submodules[path]:
                self.edited[path] = Entry(GITLINK, inner.head.commit)
        self.untracked |= {path: read_file(repo, path) for path in self._in_place_of_submodules()}
        is_clean = not (self.edited or self.untracked)
        self.paths_index = self.index.path if is_clean and survey.has_same_paths else None
        """The private index, if it lists exactly the worktree's paths. Unlike Git's own, it outlasts most commits."""

    def changes(self, *, list_ignored: bool = True) -> SnapshotChanges:
        """Return what changed since the snapshot. Without `list_ignored`, `newly_ignored` is left empty."""
        repo = self.repo
        changed, listing = _start_changed(repo, self.index), start_untracked(repo, self.index.path)
        ignored = start_ignored(repo, self.index.path) if list_ignored else None
        head_moved = self._head_moved()
        now = {path: read_file(repo, path) for path in self._states}
        tracked = [path for path, state in now.items() if not same_state(state, self._states[path])]
        before = {path: state and state.entry for path, state in self._states.items()}
        for change in parse_raw_diff(changed.fields()):
            if change.path not in now:
                tracked.append(change.path)
                before[change.path], now[change.path] = change.old, read_file(repo, change.path)
            elif change.new is None and now[change.path] is not None and self._states[change.path] is None:
                tracked.remove(change.path)  # still reached only through a link in place of its folder
        if not self.index.path.exists():  # Git reads a missing index as an empty one
            raise GateError("IO_ERROR", f"{self.index.path} was deleted during the run", "Run it again.")
        restored = [path for path in tracked if (state := now[path]) and state.entry == before[path]]
        paths = {*listing.fields(), *self.untracked, *self._in_place_of_submodules()} - now.keys()
        states = _read_untracked(repo, paths)
        untracked = {
            path: state
            for path, state in states.items()
            if path not in self.untracked or not same_state(state, self.untracked[path])
        }
        for path, inner in self.submodules.items():
            found = inner.changes()
            if found.head_moved:
                tracked.append(path)
            tracked += [f"{path}/{name}" for name in found.tracked]
            restored += [f"{path}/{name}" for name in found.restored]
            untracked |= {f"{path}/{name}": state for name, state in found.untracked.items()}
        newly_ignored = {*outermost(ignored.fields())} - {*self.ignored} if ignored else set()
        return SnapshotChanges(sorted(tracked), restored, head_moved, untracked, newly_ignored)

    def _backdated(self, freshen: bool) -> set[str]:
        paths = {path for path, state in self._states.items() if state and _is_backdated(state.status)}
        for path in paths if freshen else ():
            if os.access(self.repo.root / path, os.W_OK):
                os.utime(self.repo.root / path, follow_symlinks=False)
                self._states[path] = read_file(self.repo, path)
        return paths

    def _differences(self, expected: dict[str, Entry | None]) -> dict[str, Entry | None]:
        found = {path: state and state.entry for path, state in self._states.items()}
        differing = {path: entry for path, entry in found.items() if entry != expected[path]}
        converted = {
            path: wanted
            for path, entry in differing.items()
            if entry and (wanted := expected[path]) and entry.mode == wanted.mode
        }
        written = as_checked_out(self.repo, converted) if converted else {}
        return {path: entry for path, entry in differing.items() if path not in written or entry != written[path]}

    def _update_index(self, expected: dict[str, Entry | None], cutoff: int, doubted: set[str]) -> None:
        """Write a new index if that costs less than hashing the same files in every snapshot."""
        proven = {
            path: state.status
            for path, state in self._states.items()
            if state and path not in doubted and state.status.st_ctime_ns < cutoff
        }
        deleted = {path for path, entry in expected.items() if entry is None}
        if len(proven) + len(deleted) > 16 + self.index.size // 200:

            def is_proven(path: str, status: os.stat_result, _: Entry) -> bool:
                return path in proven and stamp(status) == stamp(proven[path])

            self.index, self.moved = StatIndex.write(self.repo, self.head.tree, self.index, is_proven), {}
            for path in proven.keys() | deleted:
                del self._states[path]

    def _in_place_of_submodules(self) -> Iterator[str]:
        """Git never looks into a submodule's folder, even where plain files were put there."""
        for path in self.index.submodules.keys() - self.submodules.keys():
            for folder, _, names in os.walk(self.repo.root / path):
                yield from (os.path.relpath(f"{folder}/{name}", self.repo.root) for name in names)

    def _head_moved(self) -> bool:
        if not self.repo.is_at(self.head):
            return True
        return bool(commits_since(self.repo, self._log_position) - {self.head.commit})  # it moved away and back


def _start_changed(repo: Repository, index: StatIndex) -> Git:
    return on_index(repo, index.path, "diff-files", "-z", "--raw", "--no-renames", "--ignore-submodules=all")


def _read_untracked(repo: Repository, paths: Iterable[str]) -> dict[str, FileState | None]:
    """Skip devices. Claude Code's sandbox mounts /dev/null on paths such as .bashrc, and Git lists those as files."""
    states = {path: read_file(repo, path) for path in paths}
    return {path: state for path, state in states.items() if state or not (repo.root / path).is_char_device()}


def _is_backdated(status: os.stat_result) -> bool:
    return status.st_mtime_ns < status.st_ctime_ns - _BACKDATED_NS


def _survey(repo: Repository, tree: str, earlier: StatIndex | None) -> tuple[StatIndex, _Survey]:
    if earlier:
        try:
            if survey := _survey_with(repo, tree, earlier, _MANY_SUSPECTS):
                return earlier, survey
        except GateError:  # the index is damaged, or its tree was pruned
            earlier = None
    cutoff = racy_cutoff_ns()

    def matches(path: str, status: os.stat_result, entry: Entry) -> bool:
        if status.st_ctime_ns >= cutoff or (earlier and _is_backdated(status)):
            return False
        return read_file(repo, path, status) == (status, entry)

    index = StatIndex.write(repo, tree, earlier, matches)
    survey = _survey_with(repo, tree, index, index.size)
    assert survey, "an index of HEAD's tree is always usable"
    return index, survey


def _survey_with(repo: Repository, tree: str, index: StatIndex, most_suspects: int) -> _Survey | None:
    """Compare the worktree with `index`, which may be of an earlier commit. Return None if it must be rewritten."""
    changed = _start_changed(repo, index)
    others, ignored = start_untracked(repo, index.path), start_ignored(repo, index.path)
    diffs = [changed, *([start_diff(repo, index.tree, tree)] if index.tree != tree else [])]
    untracked, ignored_paths = set(others.fields()), outermost(ignored.fields())
    if any(diff.output().count(b"\0") > 2 * most_suspects for diff in diffs):
        return None
    stale = list(parse_raw_diff(changed.fields()))
    moves = [change for diff in diffs[1:] for change in parse_raw_diff(diff.fields())]
    missing = {change.path for change in stale if change.new is None}
    for path, old, new in moves:
        is_submodule = any(entry and entry.mode == GITLINK for entry in (old, new))
        if is_submodule or (old is None and path not in untracked) or (new is None and path not in missing):
            return None
        if new is None and os.path.lexists(repo.root / path):
            return None
    moved = {change.path: change.new for change in moves}
    expected = {change.path: change.old for change in stale} | moved
    has_same_paths = all(
        old and new and old.mode == new.mode and not path.endswith(".gitattributes") for path, old, new in moves
    )
    return _Survey(expected, missing, sorted(untracked - moved.keys()), ignored_paths, moved, has_same_paths)

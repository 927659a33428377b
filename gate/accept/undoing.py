"""Finds where a piece of work undoes changes that landed after its branch began.

Git merges such work cleanly, because its history contains the landed commit and its content does not.
"""

import re
from collections import Counter
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gate.git.diffs import provenance
from gate.git.diffs.hunks import Hunk, hunks_between
from gate.git.diffs.merges import Merged, sandbox
from gate.git.git_folder import reflog_of
from gate.git.history import Step, steps_touching
from gate.git.trees import GITLINK, Change, Entry, Tree, changes_between, read_blobs
from gate.ledger.changesets import Changeset, changesets_of_commits
from gate.ledger.tasks import task_at
from gate.workspace import Workspace

_SAYS_REVERT = re.compile(
    r"""(?imx)
    (?: ^\W* (?:[\w()/-]+!?:\ *)? (?:partial(?:ly)?\ )? revert(?:s|ed|ing)?
      | ^\W* (?!feat\b) (?:[\w()/-]+!?:\ *)? (?:partial(?:ly)?\ )? (?:undo|roll\ ?back|back\ ?out) (?!\ support\b)
      | (?:\bthis|\band|,\ which)\ reverts?
      | \brevert(?=\ of\b)
    )
    # The word must be a verb: not part of a compound or a name, and not the name of a feature.
    (?= [\s:!,"'] | \.?$ | \([\w/ -]+\)!?: )
    (?! \ (?:and|or|&)\ redo\b
      | \ (?:button|command|option|action|stack|history|menu|endpoint|handler|logic|feature)s?
        (?:\.?$|\ (?:for|in|on|to|now|is|are)\b)
    )"""
)
_CONFLICT = re.compile(rb"(?ms)^<{7} .*?^>{7} [^\n]*")
_REVERTED_COMMIT = re.compile(r"This reverts commit ([0-9a-f]{7,64})")
_SAYS_REMOVAL = re.compile(r"(?i)\b(?:remov|delet|drop|replac|retir|supersed|inlin)")


class Undone(NamedTuple):
    commit: str
    """The landed commit."""
    paths: list[str]


def find_undone(workspace: Workspace, changeset: Changeset) -> list[Undone]:
    """Return the landed commits that the changeset undoes without saying so, newest first."""
    if not changeset.base_ref:
        return []
    work = _Work(workspace, changeset, changeset.base_ref)
    found = []
    for commit, changes in work.landed_meanwhile().items():
        undone = [each for each in changes if each.path in work.changes and work.undoes(commit, each)]
        paths = [each.path for each in undone if not work.was_chosen(commit, each)]
        if paths := [path for path in paths if not work.declares_revert(path)]:
            found.append(Undone(commit, paths))
    return found


class _Work:
    def __init__(self, workspace: Workspace, changeset: Changeset, base: str) -> None:
        self._workspace, self._repo, self._changeset, self._base = workspace, workspace.repo, changeset, base
        self.changes = {change.path: change for change in changes_between(self._repo, base, changeset.git_ref)}
        self._commits = provenance.parents_and_messages(self._repo, base, changeset.git_ref)
        self._task = task_at(workspace.ledger, Path(changeset.worktree), changeset.branch)
        # A task's worktree is as old as its work. Any other may have had many branches.
        ref = f"refs/heads/{changeset.branch}" if changeset.branch and not self._task else "HEAD"
        self._reflog = reflog_of(self._repo.git_dir, ref)
        self._contents: dict[str, bytes] = {}
        self._counts: dict[str, Counter[bytes]] = {}
        self._merges: dict[str, Merged] = {}
        self._entry = cache(lambda commit, path: Tree(self._repo, commit).entry(path)[0])

    def landed_meanwhile(self) -> dict[str, list[Change]]:
        """Return others' changes to the work's files, between the start of the branch and its base."""
        if not self.changes or self._began == self._base:
            return {}
        visited = [commit for commit, _ in self._reflog]
        own = {commit for commit, action in self._reflog if action.startswith("commit")}
        for each in changesets_of_commits(self._workspace.ledger, visited):
            if each.branch == self._changeset.branch and each.integration_commit:
                own.add(each.integration_commit)
        steps = steps_touching(self._repo, self._began, self._base, [*self.changes])
        return provenance.changes_by_step(
            self._repo, [each for each in steps if each.commit not in own], [*self.changes]
        )

    @cached_property
    def _began(self) -> str:
        """The oldest commit of the target that the branch, or a commit that it copied files from, started at."""
        starts = {parent for parents, _ in self._commits.values() for parent in parents} - {*self._commits}
        branch = self._changeset.branch
        is_long_lived = branch == self._workspace.trunk.name or not (branch or self._task)
        if self._reflog and not is_long_lived:
            starts.add(self._reflog[0][0])
        if self._task and self._repo.resolve(self._task.start):
            starts.add(self._task.start)
        began = self._base
        for start in {*starts, *self._sources} - {self._base}:
            began = provenance.common_ancestor(self._repo, [began, start]) or began
        return began

    @cached_property
    def _union_paths(self) -> set[str]:
        with sandbox(self._repo) as scratch:
            return scratch.union_paths(self._base, self.changes)

    @cached_property
    def _elsewhere(self) -> dict[str, list[Change]]:
        return provenance.changes_elsewhere(self._repo, self._changeset.git_ref, [*self.changes])

    @cached_property
    def _sources(self) -> list[str]:
        """The other commits that wrote one of the work's files exactly as it is now."""
        written = {(change.path, change.new) for change in self.changes.values() if change.new}
        return [id for id, changes in self._elsewhere.items() if any((c.path, c.new) in written for c in changes)]

    def undoes(self, landed: str, change: Change) -> bool:
        """Whether the work takes back what the commit `landed` did to one file."""
        own = self.changes[change.path]
        if self._entry(self._began, change.path) == change.new:
            return False  # the branch began with it, as one does that is stacked on work which has since landed
        if change.new is None:
            return own.old is None and (own.new == change.old or self._is_blind(landed, change))
        if own.old is None:
            return False
        added = (self._lines(change.new) - self._lines(change.old)) & self._lines(own.old)
        if own.new is None:
            if any(each.new == own.old for each in self.changes.values()):  # it was renamed
                return False
            return self._is_accident(landed, change, added, could_be_stale=change.old is None)
        if change.old and own.new.mode == change.old.mode != change.new.mode == own.old.mode:
            return True
        if change.old is None or GITLINK in (change.old.mode, change.new.mode, own.old.mode, own.new.mode):
            return own.new == change.old or (change.old is None and self._is_overwritten(landed, change, added))
        removed = self._lines(change.old) - self._lines(change.new)
        if own.new == change.old and (removed or not added):
            return True
        if removed & (self._lines(own.new) - self._lines(own.old)) and self._restores_lines(change, own):
            return True
        return self._is_overwritten(landed, change, added)

    def _restores_lines(self, change: Change, own: Change) -> bool:
        """Whether lines that `change` replaced or deleted are back in their place, and its own are gone.

        In a `merge=union` file its own may remain, since Git keeps both.
        """
        assert change.old and change.new and own.new
        altered = {number for hunk in self._hunks(change.old, own.new) for number in hunk.old_numbers}
        gained, lost = self._lines(own.new) - self._lines(own.old), self._lines(own.old) - self._lines(own.new)
        return any(
            (removed := _counted(hunk.removed))
            and removed <= gained
            and (_counted(hunk.added) & self._lines(own.old) <= lost or change.path in self._union_paths)
            and altered.isdisjoint(hunk.old_numbers)
            for hunk in self._hunks(change.old, change.new)
        )

    def _is_overwritten(self, landed: str, change: Change, added: Counter[bytes]) -> bool:
        """Whether every line that `change` added is gone, with only older text in its place. New text is an edit."""
        own = self.changes[change.path]
        assert own.old and own.new
        if not added:  # a binary file has no lines
            return change.new == own.old and not self._lines(own.old) and self._is_blind(landed, change)
        if not added <= self._lines(own.old) - self._lines(own.new):
            return False
        # Lines that were removed and put back since the branch began are not new to it.
        if added <= self._lines(self._entry(self._began, change.path)) - self._lines(change.old):
            return False
        older = set(self._lines(change.old))
        for commit in self._written_without(landed, change.path):
            older |= set(self._lines(self._entry(commit, change.path)))
        hunks = [hunk for hunk in self._hunks(own.old, own.new) if _counted(hunk.removed) & added]
        if not all(older.issuperset(_counted(hunk.added)) for hunk in hunks):
            return False
        # If both sides rewrote the same lines, a rebase showed the conflict and somebody chose.
        only_added = change.old is not None and not self._lines(change.old) - self._lines(change.new)
        return self._is_accident(landed, change, added, could_be_stale=only_added)

    def _is_accident(self, landed: str, change: Change, gone: Counter[bytes], *, could_be_stale: bool) -> bool:
        """Whether nothing shows that lines which are `gone` from a file were moved or removed on purpose."""
        moved = (gone & self._gained).total()
        if gone and moved == gone.total():
            return False
        if self._is_blind(landed, change):
            return True
        return could_be_stale and 2 * moved <= gone.total() and not self._declares_removal(change.path, gone)

    def _is_blind(self, landed: str, change: Change) -> bool:
        """Whether the merge or reset that brought `landed` into the branch left the file without its change."""
        chosen = self._conflicted_merges(landed, change.path)
        merges = [
            Step(id, parents[0]) for id, (parents, _) in self._commits.items() if parents[1:] and id not in chosen
        ]
        added = self._lines(change.new) - self._lines(change.old)
        for commit, before in [*merges, *provenance.commits_after_resets(self._reflog)]:
            if self._repo.is_ancestor(landed, commit) and not self._repo.is_ancestor(landed, before):
                entry = self._entry(commit, change.path)
                if entry == self._entry(before, change.path) != change.new:
                    return True
                if added and not added <= self._lines(entry) - self._lines(change.old):
                    return True
        return False

    def was_chosen(self, landed: str, change: Change) -> bool:
        """Whether all that the work takes back of `change` was decided when somebody resolved a merge conflict."""
        if change.path in self._union_paths:  # Git showed no conflict
            return False
        old, new = self._lines(change.old), self._lines(change.new)
        final = self._lines(self.changes[change.path].new)
        for commit, tree in self._conflicted_merges(landed, change.path).items():
            by_git = self._entry(tree, change.path)
            resolved = self._entry(commit, change.path)
            if not (by_git and resolved and self._lines(by_git)):  # Git could only take one side's whole file
                if resolved == self.changes[change.path].new:
                    return True
                continue
            text = self._contents[by_git.oid]
            expected = _counted(_CONFLICT.sub(b"", text).split(b"\n")) | self._lines(resolved)
            lost = (new - old) & (expected - final)
            restored = (old - new) & (final - (self._lines(by_git) & self._lines(resolved)))
            if not lost and not restored:
                return True
        return False

    def _conflicted_merges(self, landed: str, path: str) -> dict[str, str]:
        """Map each merge that brought in `landed` with a conflict in `path` to the tree that Git made of it."""
        found = {}
        for id, (parents, _) in self._commits.items():
            if len(parents) != 2 or not provenance.common_ancestor(self._repo, parents):
                continue
            if sum(self._repo.is_ancestor(landed, parent) for parent in parents) == 1:
                if id not in self._merges:
                    with sandbox(self._repo, keep=True) as merger:
                        self._merges[id] = merger.merge(parents[0], parents[1])
                if path in (self._merges[id].conflicts or ()):
                    found[id] = self._merges[id].tree
        return found

    def _written_without(self, landed: str, path: str) -> list[str]:
        """Return the work's commits, past and present, whose author may not have had `landed` in the file."""
        visited = {*self._sources, *(commit for commit, _ in self._reflog)}
        earlier = [id for id, changes in self._elsewhere.items() if id in visited and path in (c.path for c in changes)]
        found = [id for id in [*earlier, *self._commits_touching(path)] if not self._repo.is_ancestor(landed, id)]
        resets = provenance.commits_after_resets(self._reflog)
        return found + [commit for commit, before in resets if not self._repo.is_ancestor(landed, before)]

    def declares_revert(self, path: str) -> bool:
        """Whether a commit that changes `path`, or an empty one, says that it reverts landed work."""
        for id, (_, message) in self._commits.items():
            if _SAYS_REVERT.search(message) and (id in self._commits_touching(path) or id not in self._own_changes):
                named = _REVERTED_COMMIT.findall(message)
                own = {*self._commits, *(commit for commit, action in self._reflog if action.startswith("commit"))}
                if not named or not own.issuperset(named):
                    return True
        return False

    def _declares_removal(self, path: str, gone: Counter[bytes]) -> bool:
        """Whether a commit says that it removes something, and either names this or does nothing but remove."""
        words = {word.decode().lower() for line in gone for word in re.findall(rb"\w{4,}", line)}
        words.add(PurePosixPath(path).stem.lower())
        for id in self._commits_touching(path):
            message = self._commits[id][1].lower()
            only_removes = not any(self._lines(each.new) - self._lines(each.old) for each in self._own_changes[id])
            if _SAYS_REMOVAL.search(message) and (only_removes or words & {*re.findall(r"\w+", message)}):
                return True
        return False

    def _commits_touching(self, path: str) -> list[str]:
        return [id for id, changes in self._own_changes.items() if any(each.path == path for each in changes)]

    @cached_property
    def _own_changes(self) -> dict[str, list[Change]]:
        steps = [Step(id, parents[0]) for id, (parents, _) in self._commits.items() if parents]
        return provenance.changes_by_step(self._repo, steps, [])

    @cached_property
    def _gained(self) -> Counter[bytes]:
        """The lines that the work adds, in any file."""
        self._read([entry for change in self.changes.values() for entry in (change.old, change.new) if entry])
        gained: Counter[bytes] = Counter()
        for change in self.changes.values():
            gained.update(self._lines(change.new) - self._lines(change.old))
        return gained

    def _lines(self, entry: Entry | None) -> Counter[bytes]:
        if entry is None:
            return Counter()
        self._read([entry])
        return self._counts[entry.oid]

    def _read(self, entries: list[Entry]) -> None:
        unread = [entry for entry in entries if entry.oid not in self._counts]
        contents = read_blobs(self._repo, [entry.oid for entry in unread if entry.mode != GITLINK])
        for entry in unread:
            content = self._contents[entry.oid] = contents.get(entry.oid, b"")
            self._counts[entry.oid] = Counter() if b"\0" in content else _counted(content.split(b"\n"))

    def _hunks(self, old: Entry, new: Entry) -> list[Hunk]:
        self._read([old, new])
        return hunks_between(self._repo, old.oid, new.oid, self._contents)


def _counted(lines: list[bytes]) -> Counter[bytes]:
    """Count the lines that are not blank, ignoring their indentation."""
    return Counter(stripped for line in lines if (stripped := line.strip()))

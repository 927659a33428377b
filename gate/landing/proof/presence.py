"""Tests whether one commit contains a change, however it got there. Callers use `delivery.delivery_status`.

Ancestry cannot tell: a squash is not an ancestor, and a reverted merge is. So the change is merged into the tip
again, over its base. If that alters nothing, the tip contains all of it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Literal, NamedTuple

from gate.git import history, trees
from gate.git.diffs import merges
from gate.git.diffs.hunks import Hunk, edits_between, hunks_between, hunks_in
from gate.git.repository import Repository

Content = Literal["present", "missing", "unknown"]


class Proof(NamedTuple):
    content: Content
    """`unknown`: the tip has other edits to the very same lines, which may be built on the change or not."""
    paths: list[str]
    """What is missing, or what cannot be decided."""


def compare(repo: Repository, base: str, commit: str, tip: str) -> Proof:
    proof = _prove(repo, base, commit, tip)
    if proof.content == "present" and (stale := stale_paths(repo, base, commit, tip)):
        return Proof("missing", stale)
    if proof.content == "unknown" and (back := reverted_paths(repo, base, commit, tip, set(proof.paths))):
        return Proof("missing", sorted(back))
    return proof


def stale_paths(repo: Repository, base: str, commit: str, tip: str) -> list[str]:
    """Return the paths in which `tip` has an earlier state of the work, which the work's later commits reverted.

    A file that was added and then deleted does not show in `base..commit`, yet `tip` may have only the addition.
    """
    steps = history.steps_between(repo, base, commit)
    differing = {change.path for change in trees.changes_between(repo, commit, tip)} if steps else set()
    for earlier in (earlier for earlier, paths in steps.items() if paths & differing):
        rest = _prove(repo, earlier, commit, tip)
        if rest.content != "missing" or not repo.is_ancestor(base, earlier):
            continue
        if _prove(repo, base, earlier, tip).content == "present":
            return rest.paths
    return []


def _prove(repo: Repository, base: str, commit: str, tip: str) -> Proof:
    own = trees.changes_between(repo, base, commit)
    if own and tip == base:
        return Proof("missing", [change.path for change in own])
    since = {change.path: change for change in trees.changes_between(repo, commit, tip)}
    differing = [change for change in own if change.path in since]
    if not differing:
        return Proof("present", [])
    if all(change.old and change.old == since[change.path].new for change in differing):
        return Proof("missing", [change.path for change in differing])

    with merges.sandbox(repo) as scratch:
        merged = scratch.merge_plainly(tip, commit, base, follow_folders=True)
        undecided = set(merged.conflicts or ())
        missing = scratch.differences(tip, merged.tree) - undecided
        edited_by_both = {each.path for each in differing if each.old and since[each.path].new not in (None, each.old)}
        if doubtful := (missing | undecided) & edited_by_both:
            there = _survive_a_round_trip(scratch, base, commit, tip, doubtful)
            missing, undecided = missing - there, undecided - there
        if seem_there := edited_by_both - missing - undecided:
            undecided |= _not_on_shortest_edit(scratch, base, commit, tip, seem_there)
        # After a union merge, other people's lines are next to the change's, so a plain merge conflicts.
        in_doubt = (missing | undecided) & {each.path for each in differing if _has_mode(each, since)}
        united = scratch.paths_with_edit(base, commit, tip, scratch.union_paths(tip, in_doubt))
        missing, undecided = missing - united, undecided - united
    added = [change for change in differing if change.path in missing and not (change.old or since[change.path].new)]
    for change, path in _renamed_since(repo, base, tip, added):
        if entry := trees.Tree(repo, tip).entry(path)[0]:
            missing.remove(change.path)
            if entry != change.new:
                undecided.add(path)
    if missing:
        return Proof("missing", sorted(missing))
    return Proof("unknown" if undecided or merged.conflicts == [] else "present", sorted(undecided))


def _has_mode(change: trees.Change, since: dict[str, trees.Change]) -> bool:
    """Whether the tip has the changed file, with the mode that the change left it in."""
    now = since[change.path].new
    return change.new is not None and now is not None and change.new.mode == now.mode


def _survive_a_round_trip(scratch: merges.Sandbox, base: str, commit: str, tip: str, paths: set[str]) -> set[str]:
    """Return the `paths` that are unchanged after reverting the change in `tip` and merging it again.

    Among repeated lines, Git can align one insertion in two places, and so repeat one that is already there.
    """
    without = scratch.merge_plainly(tip, base, commit)
    paths = (paths & scratch.differences(tip, without.tree)) - set(without.conflicts or ())
    if paths:
        paths -= scratch.differences(tip, scratch.merge_plainly(without.tree, commit, base).tree)
    # If taking it out leads no nearer to `base`, then the removed lines only resembled lines of `base`.
    if not paths:
        return paths
    before, after = scratch.distances(base, tip, paths), scratch.distances(base, without.tree, paths)
    return {path for path in paths if after[path] < before[path]}


def _not_on_shortest_edit(scratch: merges.Sandbox, base: str, commit: str, tip: str, paths: set[str]) -> set[str]:
    """Return the `paths` in which no shortest edit from `base` to `tip` includes the change.

    Among repeated lines, a merge depends on which alignment Git picks. Edit distances do not.
    """
    own, rest, whole = (scratch.distances(*ends, paths) for ends in [(base, commit), (commit, tip), (base, tip)])
    return {path for path in paths if own[path] + rest[path] != whole[path]}


def _renamed_since(repo: Repository, base: str, tip: str, added: list[trees.Change]) -> list[tuple[trees.Change, str]]:
    """Return the added files that reached `tip`'s history and were then renamed, with their last names.

    The merge cannot follow them, since `base` lacks them. A similar file in `tip` proves nothing: it may be unrelated.
    """
    if not added or not history.steps_touching(repo, base, tip, [change.path for change in added], 1):
        return []
    named = {change.path: change for change in added}
    for old, new in history.renames_between(repo, base, tip):
        if old in named:
            named[new] = named.pop(old)
    return [(change, path) for path, change in named.items() if path != change.path]


def reverted_paths(
    repo: Repository, base: str, commit: str, tip: str, paths: set[str], *, since: str | None = None
) -> set[str]:
    """Return the `paths` in which `tip` has restored lines that `base..commit` changed.

    If other lines replaced the added ones, only `since`, the commit before `tip`, tells a deletion from a rewrite.
    """
    own = {edit.new_path: edit for edit in edits_between(repo, base, commit)}
    latest = {edit.new_path: edit for edit in edits_between(repo, since, tip)} if since else {}
    found = set()
    for later in edits_between(repo, commit, tip):
        if later.new_path not in paths or not (edit := own.get(later.old_path)):
            continue
        step = latest.get(later.new_path)
        contents = trees.read_blobs(repo, [edit.old_blob, edit.new_blob, later.new_blob, (step or later).old_blob])
        hunks = partial(hunks_between, repo, contents=contents)
        afterwards = hunks(later.old_blob, later.new_blob)
        gone = {number for hunk in afterwards for number in hunk.old_numbers}
        written = {line for hunk in afterwards for line in hunk.added}
        altered = {n for hunk in hunks(edit.old_blob, later.new_blob) for n in hunk.old_numbers}
        if step:
            afterwards += hunks(step.old_blob, step.new_blob)
        was_deleted = _deletion_test(afterwards)
        for hunk in _smallest(hunks(edit.old_blob, edit.new_blob)):
            if hunk.removed:
                is_back = altered.isdisjoint(hunk.old_numbers) and written.issuperset(hunk.removed)
            else:
                is_back = was_deleted(frozenset(hunk.added), len(hunk.added))
            if is_back and gone.issuperset(hunk.new_numbers):
                found.add(later.new_path)
                break
    return found


def _deletion_test(hunks: list[Hunk]) -> Callable[[frozenset[bytes], int], bool]:
    """Return a test of whether one of `hunks` removes some lines, `count` in all, and puts nothing in their place."""
    # By a removed line, and by how many lines the hunk loses: None if it adds nothing.
    removals: dict[tuple[bytes, int | None], set[frozenset[bytes]]] = defaultdict(set)
    for hunk in hunks:
        removed = frozenset(hunk.removed)
        for line in removed:
            removals[line, len(hunk.removed) - len(hunk.added) if hunk.added else None].add(removed)

    @cache
    def was_deleted(lines: frozenset[bytes], count: int) -> bool:
        rarest = (min((removals[line, lost] for line in lines), key=len) for lost in (None, count))
        return any(lines <= removed for candidates in rarest for removed in candidates)

    return was_deleted


def could_bring(repo: Repository, base: str, commit: str, steps: list[history.Step], paths: list[str]) -> bool:
    """Whether `steps` add and remove most of the lines that `base..commit` does in `paths`. It proves nothing."""

    def lines(of: list[history.Step]) -> set[tuple[str, bytes]]:
        hunks = hunks_in(repo, of, history.as_pathspecs(paths))
        signed = [("+", line) for hunk in hunks for line in hunk.added]
        signed += [("-", line) for hunk in hunks for line in hunk.removed]
        return {(sign, line) for sign, line in signed if line.strip()}

    own = lines([history.Step(commit, base)])
    return not own or 2 * len(own & lines(steps)) > len(own)


def _smallest(hunks: list[Hunk]) -> Iterator[Hunk]:
    """Split one-for-one replacements into single lines, since each can be reverted alone."""
    for hunk in hunks:
        if len(hunk.removed) != len(hunk.added):
            yield hunk
            continue
        for offset, (old, new) in enumerate(zip(hunk.removed, hunk.added, strict=True)):
            yield Hunk(hunk.old_start + offset, [old], hunk.new_start + offset, [new])

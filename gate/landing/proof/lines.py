"""Reads a change line by line. An edit of the next line is a conflict to Git, whether the change is there or not."""

from collections.abc import Iterator

from gate.git.history import Step, as_pathspecs
from gate.git.hunks import Hunk, edits_between, hunks_between, hunks_in
from gate.git.repository import Repository


def taken_back(
    repo: Repository, base: str, commit: str, tip: str, paths: set[str], *, since: str | None = None
) -> set[str]:
    """Those of `tip`'s `paths` in which lines that `base..commit` changed are as `base` had them.

    Where new lines are gone and others stand in their place, `tip` alone cannot tell a deletion from a rewrite.
    `since`, the commit before it, can.
    """
    own = {edit.new_path: edit for edit in edits_between(repo, base, commit)}
    latest = {edit.new_path: edit for edit in edits_between(repo, since, tip)} if since else {}
    found = set()
    for later in edits_between(repo, commit, tip):
        if later.new_path not in paths or not (edit := own.get(later.old_path)):
            continue
        afterwards = hunks_between(repo, later.old_blob, later.new_blob)
        gone = {number for hunk in afterwards for number in hunk.old_numbers}
        written = {line for hunk in afterwards for line in hunk.added}
        altered = {n for hunk in hunks_between(repo, edit.old_blob, later.new_blob) for n in hunk.old_numbers}
        if step := latest.get(later.new_path):
            afterwards += hunks_between(repo, step.old_blob, step.new_blob)
        for hunk in _smallest(hunks_between(repo, edit.old_blob, edit.new_blob)):
            if hunk.removed:
                is_back = altered.isdisjoint(hunk.old_numbers) and written.issuperset(hunk.removed)
            else:
                is_back = any(_deletes(each, hunk.added) for each in afterwards)
            if is_back and gone.issuperset(hunk.new_numbers):
                found.add(later.new_path)
    return found


def could_bring(repo: Repository, base: str, commit: str, steps: list[Step], paths: list[str]) -> bool:
    """Whether `steps` add and remove most of the lines that `base..commit` does in `paths`. It proves nothing."""

    def lines(of: list[Step]) -> set[tuple[str, bytes]]:
        hunks = hunks_in(repo, of, as_pathspecs(paths))
        signed = [("+", line) for hunk in hunks for line in hunk.added]
        signed += [("-", line) for hunk in hunks for line in hunk.removed]
        return {(sign, line) for sign, line in signed if line.strip()}

    own = lines([Step(commit, base)])
    return not own or 2 * len(own & lines(steps)) > len(own)


def _smallest(hunks: list[Hunk]) -> Iterator[Hunk]:
    """Lines that were replaced one for one can be set back one by one."""
    for hunk in hunks:
        if len(hunk.removed) != len(hunk.added):
            yield hunk
            continue
        for offset, (old, new) in enumerate(zip(hunk.removed, hunk.added, strict=True)):
            yield Hunk(hunk.old_start + offset, [old], hunk.new_start + offset, [new])


def _deletes(hunk: Hunk, lines: list[bytes]) -> bool:
    """Whether it removes `lines` and puts nothing in their place."""
    return len(hunk.added) in (0, len(hunk.removed) - len(lines)) and set(lines) <= set(hunk.removed)

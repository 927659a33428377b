"""Whether one commit holds a change's content, however the change got there.

Ancestry cannot say: a squash is no ancestor, and a reverted merge is one. So the change is merged into the tip once
more, over the commit that it started from. If that alters nothing, the tip has it all.
"""

from typing import Literal, NamedTuple

from gate.git.history import renames_between, steps_between, steps_touching
from gate.git.merges import Sandbox, sandbox
from gate.git.repository import Repository
from gate.git.trees import Change, Tree, changes_between, parse_raw_diff, start_diff
from gate.landing.proof.lines import taken_back

Content = Literal["present", "missing", "unknown"]

_MAX_LOOKBACK = 50


class Proof(NamedTuple):
    content: Content
    """`unknown`: the tip has other edits to the very same lines, which may be built on the change or not."""
    paths: list[str]
    """What is missing, or what cannot be decided."""


def compare(repo: Repository, base: str, commit: str, tip: str) -> Proof:
    proof = _prove(repo, base, commit, tip)
    if proof.content == "present" and (stale := left_behind(repo, base, commit, tip)):
        return Proof("missing", stale)
    if proof.content == "unknown" and (back := taken_back(repo, base, commit, tip, set(proof.paths))):
        return Proof("missing", sorted(back))
    return proof


def left_behind(repo: Repository, base: str, commit: str, tip: str) -> list[str]:
    """The paths in which `tip` has an earlier state of the work, that its later commits took back.

    Adding a file and deleting it again leaves no trace in `base..commit`, yet `tip` may have got only the first half.
    """
    steps = steps_between(repo, base, commit)
    differing = {change.path for change in changes_between(repo, commit, tip)} if steps else set()
    for earlier in [earlier for earlier, paths in steps.items() if paths & differing][:_MAX_LOOKBACK]:
        rest = _prove(repo, earlier, commit, tip)
        if rest.content != "missing" or not repo.is_ancestor(base, earlier):
            continue
        if _prove(repo, base, earlier, tip).content == "present":
            return rest.paths
    return []


def _prove(repo: Repository, base: str, commit: str, tip: str) -> Proof:
    diffs = start_diff(repo, base, commit), start_diff(repo, commit, tip)
    own, since = ({change.path: change for change in parse_raw_diff(diff.fields())} for diff in diffs)
    differing = [change for path, change in own.items() if path in since]
    if not differing:
        return Proof("present", [])
    if all(change.old and change.old == since[change.path].new for change in differing):
        return Proof("missing", [change.path for change in differing])

    with sandbox(repo) as scratch:
        merged = scratch.merge(tip, commit, base, follow_folders=True)
        undecided = set(merged.conflicts or ())
        missing = scratch.differences(tip, merged.tree) - undecided
        edited_by_both = {each.path for each in differing if each.old and since[each.path].new not in (None, each.old)}
        if doubtful := (missing | undecided) & edited_by_both:
            there = _survive_a_round_trip(scratch, base, commit, tip, doubtful)
            missing, undecided = missing - there, undecided - there
        if seem_there := edited_by_both - missing - undecided:
            undecided |= _off_the_way(scratch, base, commit, tip, seem_there)
    added = [change for change in differing if change.path in missing and not (change.old or since[change.path].new)]
    for change, path in _renamed_since(repo, base, tip, added):
        if entry := Tree(repo, tip).entry(path)[0]:
            missing.remove(change.path)
            if entry != change.new:
                undecided.add(path)
    if missing:
        return Proof("missing", sorted(missing))
    return Proof("unknown" if undecided or merged.conflicts == [] else "present", sorted(undecided))


def _survive_a_round_trip(scratch: Sandbox, base: str, commit: str, tip: str, paths: set[str]) -> set[str]:
    """Those of `paths` that are as before once the change has been taken out of `tip` and merged in again.

    Among repeated lines, Git can see one insertion at two places, and so make it twice when it is there already.
    """
    without = scratch.merge(tip, base, commit)
    paths = (paths & scratch.differences(tip, without.tree)) - set(without.conflicts or ())
    if paths:
        paths -= scratch.differences(tip, scratch.merge(without.tree, commit, base).tree)
    # If taking it out leads no nearer to `base`, then what was taken out were like lines of `base`'s own.
    if not paths:
        return paths
    before, after = scratch.distances(base, tip, paths), scratch.distances(base, without.tree, paths)
    return {path for path in paths if after[path] < before[path]}


def _off_the_way(scratch: Sandbox, base: str, commit: str, tip: str, paths: set[str]) -> set[str]:
    """Those of `paths` in which no shortest way from `base` to `tip` leads through the change.

    Among repeated lines, a merge depends on which of many alignments Git happens to pick. These distances do not.
    """
    own, rest, whole = (scratch.distances(*ends, paths) for ends in [(base, commit), (commit, tip), (base, tip)])
    return {path for path in paths if own[path] + rest[path] != whole[path]}


def _renamed_since(repo: Repository, base: str, tip: str, added: list[Change]) -> list[tuple[Change, str]]:
    """The new files that reached `tip`'s line and moved on, with their last names.

    The merge cannot follow these, since `base` lacks them. Nor would a like file in `tip` do: it may be anybody's.
    """
    if not added or not steps_touching(repo, base, tip, [change.path for change in added], 1):
        return []
    named = {change.path: change for change in added}
    for old, new in renames_between(repo, base, tip):
        if old in named:
            named[new] = named.pop(old)
    return [(change, path) for path, change in named.items() if path != change.path]

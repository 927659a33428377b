"""Finds and repairs what merge drivers do silently in Git's own rebases and merges.

`merge=union` restores a line that one side deleted next to the other's edit, and `merge=ours` drops a side.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

from gate.git.diffs.merges import sandbox
from gate.git.history import commits_between
from gate.git.repository import Repository
from gate.git.tree_edits import write_blob, write_edited_tree
from gate.git.trees import Tree, changes_in, read_blobs

_TEXT_MERGE = "git merge-file -L ours -L base -L theirs %A %O %B"


def without_drivers(names: Iterable[str]) -> list[str]:
    """Return the options that make one Git command merge as plain text in place of these drivers."""
    return [word for name in sorted(set(names)) for word in ("-c", f"merge.{name}.driver={_TEXT_MERGE}")]


def hidden_conflicts(repo: Repository, base: str, head: str, onto: str) -> dict[str, str]:
    """Return the paths, with their drivers, that conflict if `base..head` is replayed on `onto` by landing's rules."""
    commits = commits_between(repo, base, head)[::-1]
    with sandbox(repo) as scratch:
        drivers = scratch.drivers(onto, {change.path for change in changes_in(repo, commits)})
        if not drivers:
            return {}
        for commit in commits:
            onto, conflicts = scratch.merge(onto, commit, repo.resolve(f"{commit}^") or base)
            if hidden := {path: drivers[path] for path in conflicts or () if path in drivers}:
                return hidden
    return {}


def repair_unions(repo: Repository, work: str, base: str, undone: Mapping[str, str]) -> tuple[str, set[str]]:
    """Return the tree of `work` with the target's edits made again in `merge=union` files, and those files.

    `undone` maps each path to the oldest commit below `base` whose edit the work takes back.
    """
    edits = {}
    with sandbox(repo, keep=True) as scratch:
        for path in scratch.union_paths(base, undone):
            before = repo.resolve(f"{undone[path]}^") or base
            old, new, own = (Tree(repo, commit).entry(path)[0] for commit in (before, base, work))
            if not (old and new and own):
                continue
            blobs = read_blobs(repo, [old.oid, new.oid, own.oid])
            text = _without_restored_lines(blobs[old.oid], blobs[new.oid], blobs[own.oid])
            trimmed = write_edited_tree(repo, work, {path: own._replace(oid=write_blob(repo, text))})
            merged = scratch.merge_plainly(trimmed, base, before, union=[path])
            if path not in (merged.conflicts or ()):
                edits[path] = Tree(repo, merged.tree).entry(path)[0]
    return write_edited_tree(repo, work, edits), set(edits)


def _without_restored_lines(old: bytes, new: bytes, own: bytes) -> bytes:
    """Return `own` without the lines that were deleted between `old` and `new`."""
    lines, in_new = own.split(b"\n"), Counter(new.split(b"\n"))
    restored = (Counter(old.split(b"\n")) - in_new) & (Counter(lines) - in_new)
    for line in restored.elements():
        if line.strip():
            lines.remove(line)
    return b"\n".join(lines)

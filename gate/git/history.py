"""Queries a branch's history, mostly its first-parent history."""

from collections.abc import Iterable
from typing import NamedTuple

from gate.git.command import Git
from gate.git.repository import Repository
from gate.git.trees import read_blobs

_MAX_PATHSPECS = 200
_RENAME_SIMILARITY = 50  # Git's default, in percent


class Step(NamedTuple):
    commit: str
    parent: str


def commits_between(repo: Repository, base: str, tip: str, *excluded: str) -> list[str]:
    """Return the commits in `base..tip` that no `excluded` commit contains, each before its parents."""
    request = "".join([f"{tip}\n", *(f"^{commit}\n" for commit in (base, *excluded))])
    return Git(repo.root, "rev-list", "--topo-order", "--stdin", stdin=request.encode()).text().split()


def has_merge_commits(repo: Repository, base: str, tip: str) -> bool:
    return bool(Git(repo.root, "rev-list", "--merges", "-1", tip, f"^{base}", "--").text())


def reflog_fork_point(repo: Repository, branch: str, commit: str) -> str | None:
    """Return the newest ancestor of `commit` that `branch` has ever pointed to, according to its reflog."""
    return Git(repo.root, "merge-base", "--fork-point", f"refs/heads/{branch}", commit, ok=(0, 1, 128)).text() or None


def as_pathspecs(paths: list[str]) -> list[str]:
    """Return `paths`, or an empty list (meaning all files) if they are too many for a command line."""
    return paths if len(paths) <= _MAX_PATHSPECS else []


def steps_touching(
    repo: Repository, base: str, tip: str, paths: list[str], limit: int = -1, *, merged_too: bool = False
) -> list[Step]:
    """Return the commits in `base..tip` that change `paths`, newest first. Only first parents, unless `merged_too`."""
    if base == tip:
        return []
    scope = "--full-history" if merged_too else "--first-parent"
    walk = ("rev-list", scope, "--no-commit-header", "--format=%H %P", f"--max-count={limit}")
    listing = Git(repo.root, "--literal-pathspecs", *walk, tip, f"^{base}", "--", *as_pathspecs(paths)).text()
    return [Step(*ids[:2]) for ids in map(str.split, listing.splitlines()) if len(ids) > 1]


def diff_steps(repo: Repository, steps: Iterable[tuple[str, str]], *args: str) -> Git:
    """Start one `diff-tree` that compares each commit with the parent given for it."""
    request = "".join(f"{commit} {parent}\n" for commit, parent in steps).encode()
    diff = ("--literal-pathspecs", "diff-tree", "--stdin", "-r", *args)
    return Git(repo.root, *diff, stdin=request, env={"GIT_DIFF_OPTS": ""})


def renames_between(repo: Repository, base: str, tip: str) -> list[tuple[str, str]]:
    """Return the first-parent renames in `base..tip`, oldest first. A file that keeps every line may grow freely."""
    steps = reversed(steps_touching(repo, base, tip, []))
    fields = diff_steps(repo, steps, "--no-commit-id", "-z", "-M1%", "--diff-filter=R").fields()
    renames = []
    for header, old, new in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        *_, old_blob, new_blob, score = header.split(" ")
        if int(score[1:]) >= _RENAME_SIMILARITY or _keeps_every_line(repo, old_blob, new_blob):
            renames.append((old, new))
    return renames


def _keeps_every_line(repo: Repository, old_blob: str, new_blob: str) -> bool:
    blobs = read_blobs(repo, [old_blob, new_blob])
    rest = iter(blobs[new_blob].splitlines())
    return all(line in rest for line in blobs[old_blob].splitlines())


def steps_between(repo: Repository, base: str, tip: str) -> dict[str, set[str]]:
    """Map each first-parent commit between `base` and `tip`, newest first, to the paths that its child changes."""
    parents = dict(steps_touching(repo, base, tip, [])[:-1])
    steps: dict[str, set[str]] = {}
    paths: set[str] = set()
    for field in diff_steps(repo, parents.items(), "-z", "--no-renames", "--name-only").fields() if parents else ():
        if field in parents:
            paths = steps[parents[field]] = set()
        else:
            paths.add(field)
    return steps


def fork_point(repo: Repository, commit: str, tip: str) -> str | None:
    """Return where `commit` branched from the first-parent history of `tip`, even if it was merged since.

    That is `commit` itself if it is in that history, and None if the two are unrelated.
    """
    base = repo.merge_base(commit, tip)
    if base != commit or commit == tip:
        return base
    descendants = set(Git(repo.root, "rev-list", "--ancestry-path", tip, f"^{commit}", "--").text().split())
    before_merge = [parent for each, parent in steps_touching(repo, commit, tip, []) if each in descendants][-1]
    return repo.merge_base(commit, before_merge)


def is_first_parent_ancestor(repo: Repository, commit: str, tip: str) -> bool:
    """Whether `commit` is in the first-parent history of `tip`."""
    return commit == tip or any(step.parent == commit for step in steps_touching(repo, commit, tip, []))

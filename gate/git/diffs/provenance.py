"""Asks Git which commits wrote which content."""

import re
from collections.abc import Iterable
from itertools import pairwise

from gate.git.command import Git
from gate.git.history import Step, as_pathspecs, diff_steps
from gate.git.repository import Repository
from gate.git.trees import Change, parse_raw_diff

_RAW = ("-z", "--raw", "--no-renames", "--no-abbrev")


def commits_after_resets(reflog: list[tuple[str, str]]) -> list[Step]:
    """Return each commit that directly followed a reset, with the branch's tip from before the reset as its parent."""
    found, before = [], None
    for (previous, _), (commit, action) in pairwise(reflog):
        if action.startswith("reset:"):
            before = before or previous
            continue
        if before and action.startswith("commit"):
            found.append(Step(commit, before))
        before = None
    return found


def common_ancestor(repo: Repository, commits: Iterable[str]) -> str | None:
    return Git(repo.root, "merge-base", "--octopus", *commits, ok=(0, 1, 128)).text() or None


def parents_and_messages(repo: Repository, base: str, tip: str) -> dict[str, tuple[list[str], str]]:
    layout = ("--no-commit-header", "--encoding=UTF-8", "--format=%H %P%x00%B%x00")
    listing = Git(repo.root, "rev-list", *layout, tip, f"^{base}", "--").output().decode(errors="replace")
    records = (record.split("\0") for record in listing.split("\0\n")[:-1])
    return {ids.split()[0]: (ids.split()[1:], message) for ids, message in records}


def changes_by_step(repo: Repository, steps: Iterable[Step], paths: list[str]) -> dict[str, list[Change]]:
    """Map each step's commit to its changes in `paths`, or in all files if `paths` is empty."""
    return _by_commit(diff_steps(repo, steps, *_RAW, "--", *as_pathspecs(paths)).fields())


def changes_elsewhere(repo: Repository, commit: str, paths: list[str]) -> dict[str, list[Change]]:
    """Return the changes to `paths` by the commits that a branch or a reflog has, and `commit` lacks."""
    walk = ("--literal-pathspecs", "rev-list", "--branches", "--reflog", "--no-merges", "--full-history", f"^{commit}")
    commits = Git(repo.root, *walk, "--", *as_pathspecs(paths)).output()
    diff = ("--literal-pathspecs", "diff-tree", "--stdin", "-r", *_RAW, "--", *as_pathspecs(paths))
    return _by_commit(Git(repo.root, *diff, stdin=commits).fields()) if commits else {}


def lines_by_step(repo: Repository, steps: Iterable[Step], paths: list[str]) -> dict[str, list[bytes]]:
    """Map each step's commit to the lines that it adds or removes in `paths`, each with its `+` or `-`."""
    options = ("-U0", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")
    patch = diff_steps(repo, steps, *options, "--", *as_pathspecs(paths)).output()
    _, *parts = re.split(rb"(?m)^([0-9a-f]{40,64})\n", patch)
    bodies = (re.findall(rb"(?m)^@@ [^\n]*\n((?:[-+\\][^\n]*\n)*)", part) for part in parts[1::2])
    lines = ([line for line in b"".join(each).split(b"\n") if line[:1] in (b"+", b"-")] for each in bodies)
    return dict(zip((commit.decode() for commit in parts[::2]), lines, strict=True))


def paths_in_status(repo: Repository) -> list[str]:
    """Return the changed, untracked and ignored paths. An ignored folder is one path, with a trailing slash."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
    return [line[3:] for line in Git(repo.root, "status", *options).fields()]


def _by_commit(fields: list[str]) -> dict[str, list[Change]]:
    found: dict[str, list[Change]] = {}
    changes: list[Change] = []
    remaining = iter(fields)
    for field in remaining:
        if field.startswith(":"):
            changes += parse_raw_diff([field, next(remaining)])
        else:
            changes = found.setdefault(field, [])
    return found

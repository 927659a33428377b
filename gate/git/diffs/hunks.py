"""Reads line-level diffs, for cases in which a three-way merge only reports a conflict."""

import re
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from gate.git.command import Git
from gate.git.history import diff_steps
from gate.git.repository import Repository
from gate.git.trees import EXECUTABLE, REGULAR

LARGE_EDIT = 1000
"""Git's histogram diff aligns lines best, but takes quadratic time. Past this many changes we use Myers diff."""

_PATCH = ("-U0", "--inter-hunk-context=0", "--no-ext-diff", "--no-textconv", "--no-color")
_HUNK = re.compile(rb"^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@[^\n]*\n((?:[-+\\][^\n]*\n)*)", re.MULTILINE)


class Hunk(NamedTuple):
    old_start: int
    removed: list[bytes]
    new_start: int
    added: list[bytes]

    @property
    def old_numbers(self) -> range:
        return range(self.old_start, self.old_start + len(self.removed))

    @property
    def new_numbers(self) -> range:
        return range(self.new_start, self.new_start + len(self.added))


class Edit(NamedTuple):
    """A file that both trees have, perhaps under two names."""

    old_path: str
    old_blob: str
    new_path: str
    new_blob: str


def edits_between(repo: Repository, old: str, new: str) -> list[Edit]:
    fields = iter(Git(repo.root, "diff-tree", "-r", "-z", "-M", "--diff-filter=MR", old, new, "--").fields())
    edits = []
    for header in fields:
        *modes, old_blob, new_blob, status = header[1:].split(" ")
        old_path = next(fields)
        new_path = next(fields) if status.startswith("R") else old_path
        if all(int(mode, 8) in (REGULAR, EXECUTABLE) for mode in modes):
            edits.append(Edit(old_path, old_blob, new_path, new_blob))
    return edits


def hunks_between(repo: Repository, old_blob: str, new_blob: str, contents: Mapping[str, bytes]) -> list[Hunk]:
    """Return the hunks between two blobs, which are both in `contents`. A binary file has none."""
    # Any edit, even a move, makes new neighbours. Counting those estimates its size without a diff.
    old, new = (set(pairwise(contents[blob].split(b"\n"))) for blob in (old_blob, new_blob))
    algorithm = "myers" if len(old ^ new) > 2 * LARGE_EDIT else "histogram"
    command = ("diff", *_PATCH, f"--diff-algorithm={algorithm}", old_blob, new_blob, "--")
    return _parse(Git(repo.root, *command, env={"GIT_DIFF_OPTS": ""}).output())


def hunks_in(repo: Repository, steps: Iterable[tuple[str, str]], paths: list[str]) -> list[Hunk]:
    """Return the hunks of these (commit, parent) pairs in `paths`, or in all files if `paths` is empty."""
    return _parse(diff_steps(repo, steps, "--no-renames", *_PATCH, "--", *paths).output())


def _parse(patch: bytes) -> list[Hunk]:
    def lines(body: bytes, sign: bytes) -> list[bytes]:
        return [line[1:] for line in body.split(b"\n") if line.startswith(sign)]

    return [Hunk(int(old), lines(body, b"-"), int(new), lines(body, b"+")) for old, new, body in _HUNK.findall(patch)]

"""Reads the difference between two commits in the forms that people read: line counts and hunks."""

import re
from dataclasses import dataclass

from gate.git.command import Git
from gate.git.repository import Repository


@dataclass
class FileStat:
    path: str
    added: int | None
    """None for a binary file, as is `removed`."""
    removed: int | None


def diffstat(repo: Repository, old: str, new: str) -> list[FileStat]:
    listing = Git(repo.root, "diff-tree", "-r", "-z", "--numstat", "--no-renames", old, new, "--")
    rows = (field.split("\t", 2) for field in listing.fields())
    return [FileStat(path, _lines(added), _lines(removed)) for added, removed, path in rows]


def read_hunks(repo: Repository, old: str, new: str, path: str) -> list[list[str]]:
    """Return the lines of each hunk of one file, starting with its `@@` line. Attributes cannot hide them."""
    before = ("diff-tree", "-r", "-p", "--text", "--no-renames", "--no-ext-diff", "--no-textconv")
    patch = Git(repo.root, *before, old, new, "--", f":(top,literal){path}").output().decode(errors="replace")
    return [hunk.removesuffix("\n").split("\n") for hunk in re.split(r"(?m)^(?=@@ )", patch)[1:]]


def _lines(text: str) -> int | None:
    return None if text == "-" else int(text)

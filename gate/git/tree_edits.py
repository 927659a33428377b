"""Writes a tree that differs from a commit in some paths, without using a worktree."""

from collections.abc import Mapping
from pathlib import Path

from gate.git.command import ANY_EXIT, Git
from gate.git.repository import Repository
from gate.git.snapshots.stat_index import index_info, on_index
from gate.git.trees import Entry


def write_blob(repo: Repository, content: bytes) -> str:
    return Git(repo.root, "hash-object", "-w", "--no-filters", "--stdin", stdin=content).text()


def write_edited_tree(repo: Repository, commit: str, edits: Mapping[str, Entry | None]) -> str:
    """Return the commit's tree with `edits`. None removes a path. An entry replaces a file or folder in its way."""
    import tempfile

    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        on_index(repo, index, "read-tree", commit).wait()
        update = ("update-index", "--add", "--replace", "-z", "--index-info")
        on_index(repo, index, *update, stdin=index_info(repo, edits)).wait()
        return on_index(repo, index, "write-tree", "--missing-ok").text()


def trees_exist(repo: Repository, *trees: str) -> bool:
    """Whether these trees and their contents are still stored. Git prunes objects that no ref leads to."""
    return Git(repo.root, "rev-list", "--objects", "--quiet", *trees, "--", ok=ANY_EXIT).wait() == 0

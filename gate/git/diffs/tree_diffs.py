"""Compares many trees with one, through a single Git process."""

import re
from collections.abc import Collection

from gate.git.command import ANY_EXIT, Git
from gate.git.repository import Repository


def changed_entries(repo: Repository, old_trees: Collection[str], new_tree: str) -> dict[str, list[tuple[str, bool]]]:
    """Map each old tree to the files and folders that differ in `new_tree`, each with whether it came or went.

    A folder counts only if it came or went. A tree that Git does not have is left out.
    """
    request = "".join(f"{tree} {new_tree}\n" for tree in old_trees).encode()
    options = ("--stdin", "-r", "-t", "-z", "--raw", "--no-renames", "--ignore-submodules=none")
    diff = Git(repo.root, "diff-tree", *options, stdin=request, ok=ANY_EXIT)
    if diff.wait():
        return {}
    found: dict[str, list[tuple[str, bool]]] = {}
    entries: list[tuple[str, bool]] = []
    fields = iter(diff.text().split("\0"))
    for header in fields:
        for tree in re.findall(rf"(\w+) {new_tree}(?:\n|$)", header.partition(":")[0]):
            entries = found[tree] = []
        if record := header.partition(":")[2]:
            path = next(fields)
            if not (record.startswith("040000") and record.endswith("M")):
                entries.append((path, not record.endswith("M")))
    return found

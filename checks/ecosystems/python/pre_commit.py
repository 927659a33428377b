"""Reads which linters a project runs through pre-commit, and at which versions."""

import re

from checks.files.checkout import Checkout, parent_folders
from checks.files.memo import Reads, items, table


def hook_versions(checkout: Checkout, folder: str) -> dict[str, str]:
    """Map the id of each hook to its version, or to an empty string if its `rev` is not one."""
    reads, versions = Reads(), {}
    for parent in reversed(parent_folders(folder)):
        path = checkout.root / parent / ".pre-commit-config.yaml"
        # `pre-commit autoupdate --freeze` writes a commit, and puts the version in a comment.
        frozen = dict(re.findall(r"""rev: *["']?(\w+)["']? *# *frozen: *(\S+)""", reads.text(path)))
        for repository in map(table, items(reads.yaml(path).get("repos"))):
            rev = str(repository.get("rev", ""))
            version = re.fullmatch(r"v?(\d+(?:\.\d+)+)", frozen.get(rev, rev))
            for hook in items(repository.get("hooks")):
                versions[str(table(hook).get("id"))] = version[1] if version else ""
    return versions

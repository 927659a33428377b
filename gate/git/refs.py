"""Lists, validates and updates refs."""

import re

from checks.errors import GateError
from gate.git.command import Git
from gate.git.repository import Repository


def tracking_ref(remote: str, branch: str) -> str:
    return f"refs/remotes/{remote}/{branch}"


def branch_tips(repo: Repository, containing: str | None = None) -> dict[str, str]:
    """Return each local branch with its commit, or only the branches that contain the given commit."""
    options = [f"--contains={containing}"] if containing else []
    listing = Git(repo.root, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", *options, "refs/heads")
    return dict(line.split(" ") for line in listing.text().split("\n") if line)


def branch_name(repo: Repository, name: str) -> str:
    """Return the short form of a branch name that a user gave, or raise if Git would reject it."""
    branch = name.removeprefix("refs/heads/")
    is_argument = not re.search("^-|[\0\ud800-\udc7f\udd00-\udfff]", branch)  # the other surrogates encode bytes
    if not is_argument or Git(repo.root, "check-ref-format", f"refs/heads/{branch[:4096]}", ok=(0, 1)).wait():
        raise GateError("INVALID_INPUT", f"{name[:80]!r} is not a branch name")
    return branch


def update_ref(repo: Repository, ref: str, commit: str, lock: int | None = None) -> None:
    Git(repo.root, "update-ref", ref, commit, finish_under=lock).wait()


def delete_branch(repo: Repository, branch: str, tip: str) -> None:
    """Delete the branch if it is still at `tip`."""
    Git(repo.root, "update-ref", "-d", f"refs/heads/{branch}", tip, ok=(0, 1)).wait()

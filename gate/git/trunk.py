"""Finds the trunk: the branch whose registry is used to verify all work."""

import os
import shlex
from typing import NamedTuple

from checks.errors import GateError
from gate.git.command import Git
from gate.git.repository import Repository

_PULL_REQUEST_BASES = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME")


class Trunk(NamedTuple):
    name: str
    commit: str
    """The local branch's tip, or its upstream's if that is strictly ahead or there is no local branch."""
    remote: str | None
    upstream_commit: str | None


class _Ref(NamedTuple):
    commit: str
    points_to: str
    upstream: str


def find_trunk(repo: Repository) -> Trunk:
    listing = Git(repo.root, "config", "-z", "--get-regexp", r"^(foremerge\.trunk|remote\..*\.url)$", ok=(0, 1))
    config = {key: value for key, _, value in (entry.partition("\n") for entry in listing.fields())}
    remotes = [key[len("remote.") : -len(".url")] for key in config if key.startswith("remote.")]
    remote = "origin" if "origin" in remotes else next(iter(remotes), None)

    choices = [os.environ.get("FOREMERGE_TRUNK"), config.get("foremerge.trunk"), *map(os.getenv, _PULL_REQUEST_BASES)]
    if named := next(filter(None, choices), "").removeprefix("refs/heads/"):
        names = [named, named.removeprefix(f"{remote}/")]
    else:
        names = ["main", "master"]
    refs = _read_refs(repo, remote, names, f"refs/remotes/{remote}/HEAD")
    default = refs.get(f"refs/remotes/{remote}/HEAD")
    if not named and default and default.points_to:
        names.insert(0, default.points_to.removeprefix(f"refs/remotes/{remote}/"))
    elif not named and not remote and not refs:
        names = [repo.worktrees()[0].branch or "main"]
    if not named and names[0] not in ("main", "master"):
        refs = _read_refs(repo, remote, names)

    for name in names:
        local, fetched = refs.get(f"refs/heads/{name}"), refs.get(f"refs/remotes/{remote}/{name}")
        upstream = fetched.commit if fetched else None
        if local and local.upstream not in ("", f"refs/remotes/{remote}/{name}"):
            upstream = repo.resolve(local.upstream)
        if local and (not upstream or upstream == local.commit or not repo.is_ancestor(local.commit, upstream)):
            return Trunk(name, local.commit, remote, upstream)
        if upstream:
            return Trunk(name, upstream, remote, upstream)
    repo.head()  # raises the more useful error if there are no commits at all
    raise _not_found(repo, remote, names[-1] if named else None)


def _read_refs(repo: Repository, remote: str | None, names: list[str], *more: str) -> dict[str, _Ref]:
    wanted = [f"{prefix}/{name}" for name in names for prefix in ("refs/heads", f"refs/remotes/{remote}")]
    columns = "--format=%(refname) %(objectname) %(symref) %(upstream)"
    rows = (line.split(" ") for line in Git(repo.root, "for-each-ref", columns, *wanted, *more).text().splitlines())
    return {ref: _Ref(*fields) for ref, *fields in rows}


def _not_found(repo: Repository, remote: str | None, name: str | None) -> GateError:
    message = f"The trunk, {name}, is not in this clone" if name else "Cannot tell which branch is the trunk"
    hint = "Name it: git config foremerge.trunk BRANCH"
    if remote:
        branch = name or "main"
        depth = ["--depth=1"] if repo.is_shallow() else []
        fetch = shlex.join(["git", "fetch", *depth, remote, f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}"])
        hint = f"Fetch it: {fetch}\nOr name another: git config foremerge.trunk BRANCH"
    return GateError("NO_TRUNK", f"{message}, so there is no registry to use", hint)

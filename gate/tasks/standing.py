"""How a commit stands to the branch that it is bound for. Nothing here fetches."""

from typing import Literal, NamedTuple

from gate.coordination.lifecycle import LANDED
from gate.delivery.proof import last_held_at, prove
from gate.git.history import fork_point
from gate.git.remotes import tracking_ref
from gate.git.trees import changes_between
from gate.ledger.store import Ledger
from gate.workspace import Workspace

Landed = Literal["yes", "no", "unknown", "empty"]
"""`empty`: the commit is one of the parent's own. `unknown`: the parent has other edits to the very same lines."""


class Parent(NamedTuple):
    name: str
    tips: list[str]
    """The local branch and the remote's as last fetched, less one that the other contains. Empty if neither exists."""


def find_parent(workspace: Workspace, name: str) -> Parent:
    repo, remote = workspace.repo, workspace.trunk.remote
    local, fetched = repo.resolve(f"refs/heads/{name}"), repo.resolve(tracking_ref(remote, name)) if remote else None
    if not (local and fetched):
        return Parent(name, [tip for tip in (local, fetched) if tip])
    base = repo.merge_base(local, fetched)
    return Parent(name, [tip for tip in (local, fetched) if tip != base] or [local])


def is_on_record_as_landed(ledger: Ledger, commit: str) -> bool:
    return ledger.row(f"SELECT 1 FROM changesets WHERE git_ref = ? AND +status IN {LANDED}", commit) is not None


def has_landed(workspace: Workspace, commit: str, parent: Parent, *, on_record: bool) -> Landed:
    """By content; the record settles only what content cannot. The trunk stands in for a parent that is gone."""
    answers = set()
    for tip in parent.tips or find_parent(workspace, workspace.trunk.name).tips:
        answers.add(workspace.cache.remember(("landed", commit, tip), lambda: _held(workspace, commit, tip)))  # noqa: B023
    if answers & {"empty", "yes"}:
        return "yes" if on_record or "empty" not in answers else "empty"
    if on_record and answers & {"unknown", "undone"}:
        return "yes"
    return "unknown" if "unknown" in answers else "no"


def _held(workspace: Workspace, commit: str, tip: str) -> str:
    """As `Landed`, or `undone` for commits that cancel out, which any branch would seem to hold."""
    repo = workspace.repo
    base = fork_point(repo, commit, tip)
    if base is None or base == commit:
        return "empty" if base else "no"
    content = prove(workspace, base, commit, tip).content
    if content == "present":
        return "yes" if changes_between(repo, base, commit) or repo.is_ancestor(commit, tip) else "undone"
    if content == "missing":
        return "no"
    return "yes" if last_held_at(workspace, base, commit, tip) else "unknown"

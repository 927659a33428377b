"""Whether a worktree's commits have landed in its parent branch, and would merge there. Nothing here fetches."""

import contextlib
from functools import partial
from typing import Literal, NamedTuple

from checks.errors import GateError
from gate.git.diffs.merges import sandbox
from gate.git.refs import tracking_ref
from gate.git.trees import changes_between
from gate.landing.proof.delivery import base_of, delivery_status, skip_landed_work
from gate.landing.routes import route_to
from gate.ledger.changesets import landed_changeset_of
from gate.ledger.landings import Route
from gate.work.base import Origin, find_base, known_tips, task_start
from gate.workspace import Workspace

Landed = Literal["yes", "no", "unknown", "empty"]
"""`empty`: the commit belongs to the parent. `unknown`: the parent has different edits to the same lines."""
_BEST_FIRST = ("empty", "yes", "unknown", "no")


class Parent(NamedTuple):
    name: str
    tips: list[str]
    """The local and the fetched remote tip, omitting one that the other contains. Empty if neither exists."""


def find_parent(workspace: Workspace, name: str) -> Parent:
    tips, is_ancestor = known_tips(workspace, name), workspace.repo.is_ancestor
    return Parent(name, [tip for tip in tips if not any(is_ancestor(tip, other) for other in tips if other != tip)])


def destination_of(workspace: Workspace, parent: Parent) -> tuple[Route, str]:
    """Return the route for landing in an existing parent, and the tip that work is merged into."""
    with contextlib.suppress(GateError):  # under a malformed registry nothing is pushed
        route = route_to(workspace, parent.name, push=False)
        if route.remote and (fetched := workspace.repo.ref_tip(tracking_ref(route.remote, parent.name))):
            return route, fetched
    return Route(parent.name), parent.tips[0]


def base_of_unlanded(workspace: Workspace, origin: Origin | None, commit: str, parent: Parent, tip: str) -> str | None:
    """Return the base of the task's commits that `tip` lacks, or None if they share no history."""
    base = find_base(workspace, commit, parent.tips, task_start(workspace, origin, commit))
    if base is None or base == commit:
        return base
    key = ("unlanded", base, commit, tip)
    return workspace.cache.remember(key, lambda: skip_landed_work(workspace, base, commit, tip))


def conflicts_of(workspace: Workspace, base: str, commit: str, tip: str) -> list[str] | None:
    """Return the paths that conflict in the merge that landing would make, or None if it is clean."""

    def merge() -> list[list[str] | None]:
        over = None if base == workspace.repo.merge_base(tip, commit) else base
        with sandbox(workspace.repo) as scratch:
            return [scratch.merge(tip, commit, over).conflicts]

    return None if base in (commit, tip) else workspace.cache.remember(("conflicts", base, commit, tip), merge)[0]


def conflicts_on_host(workspace: Workspace, commit: str, tip: str) -> list[str] | None:
    """Return the paths that conflict in a pull request. The host merges all commits, even those that it squashed."""
    fork = workspace.repo.merge_base(tip, commit)
    return conflicts_of(workspace, fork, commit, tip) if fork else None


def has_landed(workspace: Workspace, origin: Origin | None, commit: str, parent: Parent) -> Landed:
    """Summarise the delivery status of a worktree's own commits. The trunk replaces a parent that is gone."""
    changeset = landed_changeset_of(workspace.ledger, commit)
    recorded_base = base_of(workspace.ledger, changeset) if changeset else None
    start = task_start(workspace, origin, commit)
    answers = set()
    for tip in parent.tips or find_parent(workspace, workspace.trunk.name).tips:
        base = recorded_base or find_base(workspace, commit, [tip], start, even_if_merged=True)
        question = (base, commit, tip, changeset is not None)
        answers.add(workspace.cache.remember(("landed", question), partial(_landed_in, workspace, *question)))
    return min(answers, key=_BEST_FIRST.index, default="no")


def _landed_in(workspace: Workspace, base: str | None, commit: str, tip: str, is_recorded: bool) -> Landed:
    if base is None:
        return "no"
    if base == commit:
        return "yes" if is_recorded else "empty"
    status = delivery_status(workspace, base, commit, tip, landed=is_recorded)
    if not status.counts and status.content == "missing":
        return "no"
    if is_recorded:  # the ledger settles what content cannot
        return "yes"
    if not status.counts:
        return "unknown"
    # Commits that cancel out seem to be in every branch.
    return "yes" if changes_between(workspace.repo, base, commit) or workspace.repo.is_ancestor(commit, tip) else "no"

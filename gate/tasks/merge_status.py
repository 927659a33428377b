"""How a commit stands to the branch that it is bound for. Nothing here fetches."""

import contextlib
from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

from checks.errors import GateError
from gate.git.history import fork_point
from gate.git.merges import sandbox
from gate.git.refs import tracking_ref
from gate.git.trees import changes_between
from gate.landing.landings import Route
from gate.landing.proof.delivery import last_held_at, prove
from gate.landing.proof.landed_base import first_step, past_landed_work
from gate.landing.routes import route_to
from gate.ledger.changesets import changesets_of_commits
from gate.ledger.statuses import LANDED
from gate.ledger.store import Ledger
from gate.work.base import Origin, known_tips, later, own_base, own_start
from gate.workspace import Workspace

Landed = Literal["yes", "no", "unknown", "empty"]
"""`empty`: the commit is one of the parent's own. `unknown`: the parent has other edits to the very same lines."""


class Parent(NamedTuple):
    name: str
    tips: list[str]
    """The local branch and the remote's as last fetched, less one that the other contains. Empty if neither exists."""


def find_parent(workspace: Workspace, name: str) -> Parent:
    tips = known_tips(workspace, name)
    base = workspace.repo.merge_base(*tips) if tips[1:] else None
    return Parent(name, [tip for tip in tips if tip != base] or tips[:1])


def destination_of(workspace: Workspace, parent: Parent) -> tuple[Route, str]:
    """The route that work for this parent takes, and the tip that it is merged into. The parent must exist."""
    with contextlib.suppress(GateError):  # under a malformed registry nothing is pushed
        route = route_to(workspace, parent.name, push=False)
        if route.remote and (fetched := workspace.repo.resolve(tracking_ref(route.remote, parent.name))):
            return route, fetched
    return Route(parent.name), parent.tips[0]


def start_of(workspace: Workspace, origin: Origin | None, commit: str) -> str | None:
    """As `own_start`, and remembered. A worktree that is no task's has none."""
    if origin is None:
        return None
    key = ("own start", origin.parent, origin.start, commit)
    return workspace.cache.remember(key, lambda: [own_start(workspace.repo, origin, commit)])[0]


def base_of_own(workspace: Workspace, origin: Origin | None, commit: str, tips: Sequence[str]) -> str | None:
    """As `own_base`, and remembered."""
    question = start_of(workspace, origin, commit), commit, tips
    return workspace.cache.remember(("own base", *question), lambda: [own_base(workspace.repo, *question)])[0]


def base_of_unlanded(workspace: Workspace, origin: Origin | None, commit: str, parent: Parent, tip: str) -> str | None:
    """Above this lie the task's own commits that `tip` has yet to get. None where they share no history."""
    base = base_of_own(workspace, origin, commit, parent.tips)
    if base is None or base == commit:
        return base
    key = ("unlanded", base, commit, tip)
    return workspace.cache.remember(key, lambda: past_landed_work(workspace, base, commit, tip))


def first_step_for(workspace: Workspace, origin: Origin | None, commit: str, parent: Parent) -> str | None:
    """What to do about a clash with the parent, where a plain rebase will not do."""
    route, tip = destination_of(workspace, parent)
    base = base_of_unlanded(workspace, origin, commit, parent, tip)
    return base and first_step(workspace, route, tip, base)


def conflicts_of(workspace: Workspace, base: str, commit: str, tip: str) -> list[str] | None:
    """By the same merge that landing makes. None where that is clean."""

    def merge() -> list[list[str] | None]:
        over = None if base == workspace.repo.merge_base(tip, commit) else base
        with sandbox(workspace.repo) as scratch:
            return [scratch.merge(tip, commit, over).conflicts]

    return None if base in (commit, tip) else workspace.cache.remember(("conflicts", base, commit, tip), merge)[0]


def is_on_record_as_landed(ledger: Ledger, commit: str) -> bool:
    return any(each.status in LANDED for each in changesets_of_commits(ledger, [commit]))


def has_landed(workspace: Workspace, origin: Origin | None, commit: str, parent: Parent) -> Landed:
    """Of a task's own commits, by content; the record settles only what content cannot.

    The trunk stands in for a parent that is gone.
    """
    answers, on_record = set(), is_on_record_as_landed(workspace.ledger, commit)
    start = start_of(workspace, origin, commit)
    for tip in parent.tips or find_parent(workspace, workspace.trunk.name).tips:
        answers.add(
            workspace.cache.remember(("landed", start, commit, tip), partial(_held, workspace, start, commit, tip))
        )
    if answers & {"empty", "yes"}:
        return "yes" if on_record or "empty" not in answers else "empty"
    if on_record and answers & {"unknown", "undone"}:
        return "yes"
    return "unknown" if "unknown" in answers else "no"


def _held(workspace: Workspace, start: str | None, commit: str, tip: str) -> str:
    """As `Landed`, or `undone` for commits that cancel out, which any branch would seem to hold."""
    repo = workspace.repo
    fork = fork_point(repo, commit, tip)
    base = fork and later(repo, start, fork)
    if base is None or base == commit:
        return "empty" if base else "no"
    content = prove(workspace, base, commit, tip).content
    if content == "present":
        return "yes" if changes_between(repo, base, commit) or repo.is_ancestor(commit, tip) else "undone"
    if content == "missing":
        return "no"
    return "yes" if last_held_at(workspace, base, commit, tip) else "unknown"

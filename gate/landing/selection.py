"""Defines a request to `land`, and selects its changesets and their routes."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from checks.errors import GateError
from checks.hints import Command, for_worktree
from gate.accept.policy import Overrides
from gate.git.refs import branch_name
from gate.landing.outcomes import was_dropped_by_target
from gate.landing.queue.order import prerequisites_of
from gate.landing.routes import is_own_branch, route_to, target_of
from gate.ledger.changesets import Changeset, get_changeset
from gate.ledger.landings import Landing, Route, last_landing
from gate.ledger.statuses import ACCEPTED_OR_LATER
from gate.workspace import Workspace


class Request(NamedTuple):
    """What `land` is asked for. With no changesets and not `all`: this worktree's HEAD, accepted first."""

    changesets: Sequence[str] = ()
    all: bool = False
    into: str | None = None
    push: bool = False
    """Push even where the registry names no remote. For people only, as are the `overrides`."""
    dry_run: bool = False
    overrides: Overrides = Overrides()
    worktrees: Sequence[Path] = ()
    """Accept and land the HEAD of each of these too."""
    source: Literal["land", "merge", "server"] = "land"
    """The command or interface that asks. In manual mode, only a person's `land` moves the target."""

    def validate(self) -> None:
        self.overrides.validate()
        if self.all and (self.changesets or self.worktrees):
            raise GateError("USAGE", "Name changesets or pass --all, not both")
        if self.overrides.reason and (self.all or len(self.worktrees) > 1):
            raise GateError("USAGE", "An override is for one piece of work, not for --all or several worktrees")
        if self.overrides.allow_test_changes and len(self.changesets) + len(self.worktrees) > 1:
            raise GateError("USAGE", "--allow-test-changes is for one piece of work")
        given = self.overrides
        if self.changesets and (given.allow_unverified or given.allow_failed or given.allow_high_conflicts):
            raise GateError("USAGE", "Only --allow-protected and --allow-test-changes apply to accepted work")


class Routed(NamedTuple):
    changeset: Changeset
    route: Route
    protected_because: str | None = None

    def draft(self) -> tuple[Landing, Changeset]:
        """Return an unsaved landing, with its changeset."""
        changeset = self.changeset
        return Landing(changeset.id, *self.route, changeset.status, protected_because=self.protected_because), changeset


def named(workspace: Workspace, ids: Sequence[str]) -> list[Changeset]:
    changesets = [get_changeset(workspace.ledger, id) for id in ids]
    for each in changesets:
        if each.status in ("SUPERSEDED", "DISCARDED"):
            raise GateError("STALE_CHANGESET", f"{each.id} is {each.status}, so it cannot land")
        if each.status not in ACCEPTED_OR_LATER:
            hint = Command("land").hint("{Run} in {worktree}, which accepts it first.", worktree=each.worktree)
            message = f"{each.id} is {each.status}, not ACCEPTED"
            raise GateError("INVALID_TRANSITION", message, for_worktree(each.worktree, hint))
    return changesets


def repairing_commit(request: Request, changesets: list[Changeset]) -> str | None:
    """Return a commit whose registry a person has allowed, for use if the trunk's is malformed."""
    because = request.overrides.protected_because
    repairs = (each for each in changesets if because or "allow_protected" in (each.override or {}).get("flags", ()))
    return next((each.git_ref for each in repairs), None)


def assign_routes(workspace: Workspace, request: Request, changesets: list[Changeset]) -> list[Routed]:
    """Give each changeset its route, and add its accepted prerequisites."""
    into = None if request.into is None else branch_name(workspace.repo, request.into)
    because = request.overrides.protected_because
    repair = repairing_commit(request, changesets)
    route_for = cache(lambda target: route_to(workspace, target, push=request.push, repair=repair))

    routed: dict[str, Routed] = {}
    for changeset in changesets:
        route = route_for(into or target_of(workspace, changeset))
        if not request.all or _needs_landing(workspace, changeset, route):
            if is_own_branch(workspace, changeset, route.target):
                message = f"{route.target} is the branch of {changeset.id} or is stacked on it, so it is no target"
                raise GateError("INVALID_INPUT", message, "Leave out --into, or name another branch.")
            routed[changeset.id] = Routed(changeset, route, because)
    unvisited = list(routed.values())
    for changeset, route, _ in unvisited:
        for each in prerequisites_of(workspace, changeset).every:
            goes_along = target_of(workspace, each) == target_of(workspace, changeset)
            if each.id not in routed and goes_along and _needs_landing(workspace, each, route):
                routed[each.id] = Routed(each, route)
                unvisited.append(routed[each.id])
    return list(routed.values())


def _needs_landing(workspace: Workspace, changeset: Changeset, route: Route) -> bool:
    """Whether the changeset is accepted, queued on this route, or landed locally and still to be pushed."""
    if was_dropped_by_target(workspace.ledger, changeset.id) or is_own_branch(workspace, changeset, route.target):
        return False
    if changeset.status == "INTEGRATING":
        current = last_landing(workspace.ledger, changeset.id)
        return current is not None and current.route == route
    if changeset.status == "COMMITTED" and route.remote:
        landed = last_landing(workspace.ledger, changeset.id, "landed")
        return landed is not None and landed.target == route.target
    return changeset.status == "ACCEPTED"

"""Which changesets a call of `land` means, and where each is to go."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from checks.errors import GateError
from gate.accept.policy import Overrides
from gate.git.refs import branch_name
from gate.landing.outcomes import was_sent_back
from gate.landing.queue.order import prerequisites_of
from gate.landing.routes import is_own_line, route_to, target_of
from gate.ledger.changesets import Changeset, get_changeset
from gate.ledger.landings import Route, last_landing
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

    def validate(self) -> None:
        self.overrides.validate()
        if self.all and (self.changesets or self.worktrees):
            raise GateError("USAGE", "Name changesets or pass --all, not both")
        if self.all and self.overrides.reason:
            raise GateError("USAGE", "An override is for one piece of work, not for --all")
        if self.overrides.reason and len(self.worktrees) > 1:
            raise GateError("USAGE", "An override is for one piece of work")
        if self.changesets and any(self.overrides._replace(allow_protected=False, reason=None)):
            raise GateError(
                "USAGE", "Of the overrides, only --allow-protected applies to work that is accepted already"
            )


class Bound(NamedTuple):
    changeset: Changeset
    route: Route
    protected_because: str | None = None


def named(workspace: Workspace, ids: Sequence[str]) -> list[Changeset]:
    changesets = [get_changeset(workspace.ledger, id) for id in ids]
    for each in changesets:
        if each.status in ("SUPERSEDED", "DISCARDED"):
            raise GateError("STALE_CHANGESET", f"{each.id} is {each.status}, so it cannot land")
        if each.status not in ACCEPTED_OR_LATER:
            hint = f"Run `foremerge land` in {each.worktree}, which accepts it first."
            raise GateError("INVALID_TRANSITION", f"{each.id} is {each.status}, not ACCEPTED", hint)
    return changesets


def bind(workspace: Workspace, request: Request, changesets: list[Changeset]) -> list[Bound]:
    """Give each its route, and add the accepted work that it cannot land without."""
    into = None if request.into is None else branch_name(workspace.repo, request.into)
    because = request.overrides.protected_because
    repairs = (each for each in changesets if because or "allow_protected" in (each.override or {}).get("flags", ()))
    repair = next((each.git_ref for each in repairs), None)
    route_for = cache(lambda target: route_to(workspace, target, push=request.push, repair=repair))

    bound: dict[str, Bound] = {}
    for changeset in changesets:
        route = route_for(into or target_of(workspace, changeset))
        if not request.all or _has_yet_to_go(workspace, changeset, route):
            if is_own_line(workspace, changeset, route.target):
                message = f"{route.target} is the branch of {changeset.id} or has grown from it, so it is no target"
                raise GateError("INVALID_INPUT", message, "Leave out --into, or name another branch.")
            bound[changeset.id] = Bound(changeset, route, because)
    unvisited = list(bound.values())
    for changeset, route, _ in unvisited:
        for each in prerequisites_of(workspace, changeset).every:
            goes_along = target_of(workspace, each) == target_of(workspace, changeset)
            if each.id not in bound and goes_along and _has_yet_to_go(workspace, each, route):
                bound[each.id] = Bound(each, route)
                unvisited.append(bound[each.id])
    return list(bound.values())


def _has_yet_to_go(workspace: Workspace, changeset: Changeset, route: Route) -> bool:
    """It is accepted, or on this route already, or in the local branch and now bound for the remote's."""
    if was_sent_back(workspace.ledger, changeset.id) or is_own_line(workspace, changeset, route.target):
        return False
    if changeset.status == "INTEGRATING":
        under_way = last_landing(workspace.ledger, changeset.id)
        return under_way is not None and under_way.route == route
    if changeset.status == "COMMITTED" and route.remote:
        landed = last_landing(workspace.ledger, changeset.id, "landed")
        return landed is not None and landed.target == route.target
    return changeset.status == "ACCEPTED"

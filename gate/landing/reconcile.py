"""`reconcile`: holds the ledger and the leftover branches against the target, by content. It never merges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from checks.text import format_list
from gate.git.history import fork_point
from gate.git.refs import branch_tips
from gate.landing.outcomes import ALREADY_INTEGRATED, MAX_PATHS, Failure, begin, discard_hint, fail, succeed
from gate.landing.proof.delivery import DeliveryStatus, State, base_of, delivery_status
from gate.landing.proof.presence import Content
from gate.landing.queue.journal import recover
from gate.landing.routes import is_own_line, target_of
from gate.landing.selection import named
from gate.landing.targets import Target, landing_lock
from gate.ledger.changesets import Changeset, changesets_of_commits, changesets_with_status, get_changeset
from gate.ledger.intents import intents_on_branches
from gate.ledger.landings import Route, last_landing
from gate.ledger.statuses import LANDED, Status
from gate.registry import landing_remote
from gate.work.lifecycle import move_changeset
from gate.workspace import Workspace

_LOST = ("content-missing", "remote-content-mismatch")
_NOT_SEEN = DeliveryStatus("absent", "unknown", [])


@dataclass
class Reconciled:
    changeset_id: str | None
    """None for a branch whose last commit was never offered to the gate."""
    branch: str | None
    content: Content
    fate: State
    paths: list[str]
    target: str
    remote: str | None
    status: Status | None = None
    status_before: Status | None = None


@dataclass
class Reconciliation:
    results: list[Reconciled]


def reconcile(workspace: Workspace, only: Sequence[str] | None = None) -> Reconciliation:
    """With `only`, just these changesets and no branches."""
    with landing_lock(workspace) as locks:
        recover(workspace, locks)
        survey = _Survey(workspace, locks)
        changesets = named(workspace, only) if only else changesets_with_status(workspace.ledger, ("ACCEPTED", *LANDED))
        # Look at everything first, so that a remote that cannot be reached leaves the whole record as it was.
        findings = [survey.look_for(changeset) for changeset in changesets]
        results = [_settle(workspace, each, *finding) for each, finding in zip(changesets, findings, strict=True)]
        if only is None:
            results += survey.leftover_branches({changeset.git_ref for changeset in changesets})
    return Reconciliation(results)


class _Survey:
    def __init__(self, workspace: Workspace, locks: list[int]) -> None:
        self._workspace, self._locks, self._trunk = workspace, locks, workspace.trunk
        self._tip, self._own_tip = cache(self._fetch), cache(self._local_tip_if_ahead)
        self._remote = landing_remote(workspace) or self._trunk.remote

    def look_for(self, changeset: Changeset) -> tuple[Route, str | None, DeliveryStatus]:
        """Where it was looked for last, that branch's tip, and what is there."""
        workspace, ledger = self._workspace, self._workspace.ledger
        workspace.progress.checkpoint()
        latest, landed = last_landing(ledger, changeset.id), last_landing(ledger, changeset.id, "landed")
        sent = landed if changeset.status in LANDED else latest
        if sent and sent.state != "landed" and is_own_line(workspace, changeset, sent.target):
            sent = None
        target = sent.target if sent else target_of(workspace, changeset)
        remote = (sent and sent.remote) or self._remote
        base = base_of(ledger, changeset)
        # Once the remote has had it, a copy in the local branch no longer counts.
        was_pushed = changeset.status == "DELIVERED" or bool(latest and latest.remote and latest.reason in _LOST)
        return self._look(base, changeset.git_ref, Route(target, remote), changeset.status in LANDED, was_pushed)

    def leftover_branches(self, reported: set[str]) -> Iterator[Reconciled]:
        """Local branches with commits of their own that no accepted changeset ends in."""
        workspace = self._workspace
        for branch, commit in branch_tips(workspace.repo).items():
            if commit in reported or branch == self._trunk.name:
                continue
            changeset = next(reversed(changesets_of_commits(workspace.ledger, [commit], by_age=True)), None)
            intent = next(reversed(intents_on_branches(workspace.ledger, [branch])), None)
            if {each.status for each in (changeset, intent) if each} & {"DISCARDED", "SUPERSEDED"}:
                continue
            route = Route((intent and intent.target) or self._trunk.name, self._remote)
            start = self._own_tip(route) or self._tip(route) or self._trunk.commit
            base = changeset.base_ref if changeset else fork_point(workspace.repo, commit, start)
            if base != commit:
                route, _, fate = self._look(base, commit, route)
                id, status = (changeset.id, changeset.status) if changeset else (None, None)
                yield Reconciled(id, branch, fate.content, fate.state, fate.paths[:MAX_PATHS], *route, status, status)

    def _look(
        self, base: str | None, commit: str, route: Route, landed: bool = False, remote_only: bool = False
    ) -> tuple[Route, str | None, DeliveryStatus]:
        """On the remote, and then in the local branch if that has commits of its own."""
        workspace = self._workspace
        theirs, ours = self._tip(route) if route.remote else None, None if remote_only else self._own_tip(route)
        if not workspace.repo.resolve(commit):
            return route, None, _NOT_SEEN
        if theirs:
            fate = delivery_status(workspace, base, commit, theirs, landed=landed)
            if fate.state != "absent" or not ours:
                return route, theirs, fate
        if ours:
            return Route(route.target), ours, delivery_status(workspace, base, commit, ours, landed=landed)
        if route.target != self._trunk.name:  # a task's parent, since merged and deleted
            found = self._look(base, commit, route._replace(target=self._trunk.name), landed, remote_only)
            if found[2].counts:
                return found
        return route, None, _NOT_SEEN

    def _local_tip_if_ahead(self, route: Route) -> str | None:
        """The local branch's tip, unless the remote's branch has all of it."""
        ours, theirs = self._tip(Route(route.target)), route.remote and self._tip(route)
        return None if ours and theirs and self._workspace.repo.is_ancestor(ours, theirs) else ours

    def _fetch(self, route: Route) -> str | None:
        target = Target(self._workspace, route, self._locks)
        return target.tip() if route.remote else target.local_tip()


def _settle(
    workspace: Workspace, changeset: Changeset, route: Route, tip: str | None, fate: DeliveryStatus
) -> Reconciled:
    """Make the record say what was found."""
    ledger, before = workspace.ledger, changeset.status
    with ledger.transaction():
        base = base_of(ledger, changeset)
        if get_changeset(ledger, changeset.id).status != before or tip is None:
            pass  # it was queued or discarded meanwhile
        elif fate.counts and before != route.arrived:
            earlier = changeset.integration_commit
            is_in = earlier and workspace.repo.is_ancestor(earlier, tip)
            commit = earlier if earlier and is_in else fate.held_at or tip
            succeed(ledger, begin(ledger, changeset, route, base=base), commit, reason=ALREADY_INTEGRATED)
        elif fate.content == "missing" and before in LANDED:
            move_changeset(ledger, changeset.id, "ACCEPTED", integration_commit=None)
            message = (
                f"It was recorded as {before}, but {route} lacks its changes to {format_list(fate.paths)}. "
                f"{discard_hint(changeset.id)}"
            )
            landing = begin(ledger, get_changeset(ledger, changeset.id), route)
            fail(ledger, landing, Failure("content-missing", message, fate.paths))
        status = get_changeset(ledger, changeset.id).status
    paths = fate.paths[:MAX_PATHS]
    return Reconciled(changeset.id, changeset.branch, fate.content, fate.state, paths, *route, status, before)

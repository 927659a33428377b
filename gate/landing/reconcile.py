"""`reconcile`: compares the ledger and the local branches with the target's content. It never merges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from checks.text import format_list
from gate.git import history, refs
from gate.landing import routes, targets
from gate.landing.outcomes import ALREADY_INTEGRATED, MAX_PATHS, Failure, begin, discard_hint, fail, succeed
from gate.landing.proof import delivery, presence
from gate.landing.queue.journal import recover
from gate.landing.selection import named
from gate.ledger.changesets import Changeset, changesets_of_commits, changesets_with_status, get_changeset
from gate.ledger.intents import intents_on_branches
from gate.ledger.landings import Route, last_landing
from gate.ledger.statuses import LANDED, Status
from gate.registry import landing_remote
from gate.work.lifecycle import move_changeset
from gate.workspace import Workspace

_LOST = ("content-missing", "remote-content-mismatch")
_NOT_SEEN = delivery.DeliveryStatus("absent", "unknown", [])


@dataclass
class Reconciled:
    changeset_id: str | None
    """None for a branch whose last commit was never published."""
    branch: str | None
    content: presence.Content
    fate: delivery.State
    paths: list[str]
    target: str
    remote: str | None
    status: Status | None = None
    status_before: Status | None = None


@dataclass
class Reconciliation:
    results: list[Reconciled]


def reconcile(workspace: Workspace, only: Sequence[str] | None = None) -> Reconciliation:
    """Update the ledger to match the targets. With `only`, check just those changesets and no branches."""
    with targets.landing_lock(workspace) as lock:
        recover(workspace, lock)
        survey = _Survey(workspace, lock)
        changesets = named(workspace, only) if only else changesets_with_status(workspace.ledger, ("ACCEPTED", *LANDED))
        # Look at everything first, so that a remote that cannot be reached leaves the whole record as it was.
        findings = [survey.look_for(changeset) for changeset in changesets]
        results = [_settle(workspace, each, *finding) for each, finding in zip(changesets, findings, strict=True)]
        if only is None:
            results += survey.other_branches({changeset.git_ref for changeset in changesets})
    return Reconciliation(results)


class _Survey:
    def __init__(self, workspace: Workspace, lock: int) -> None:
        self._workspace, self._lock, self._trunk = workspace, lock, workspace.trunk
        self._tip, self._own_tip = cache(self._fetch), cache(self._local_tip_if_ahead)
        self._remote = landing_remote(workspace) or self._trunk.remote

    def look_for(self, changeset: Changeset) -> tuple[Route, str | None, delivery.DeliveryStatus]:
        """Return the last route searched for the changeset, that branch's tip, and the delivery status there."""
        workspace, ledger = self._workspace, self._workspace.ledger
        workspace.progress.checkpoint()
        latest, landed = last_landing(ledger, changeset.id), last_landing(ledger, changeset.id, "landed")
        sent = landed if changeset.status in LANDED else latest
        if sent and sent.state != "landed" and routes.is_own_branch(workspace, changeset, sent.target):
            sent = None
        target = sent.target if sent else routes.target_of(workspace, changeset)
        remote = (sent and sent.remote) or self._remote
        base = delivery.base_of(ledger, changeset)
        # Once the remote has had it, a copy in the local branch no longer counts.
        was_pushed = changeset.status == "DELIVERED" or bool(latest and latest.remote and latest.reason in _LOST)
        return self._look(base, changeset.git_ref, Route(target, remote), changeset.status in LANDED, was_pushed)

    def other_branches(self, reported: set[str]) -> Iterator[Reconciled]:
        """Report the local branches that have their own commits and do not end in an accepted changeset."""
        workspace = self._workspace
        for branch, commit in refs.branch_tips(workspace.repo).items():
            if commit in reported or branch == self._trunk.name:
                continue
            changeset = next(reversed(changesets_of_commits(workspace.ledger, [commit], by_age=True)), None)
            intent = next(reversed(intents_on_branches(workspace.ledger, [branch])), None)
            if {each.status for each in (changeset, intent) if each} & {"DISCARDED", "SUPERSEDED"}:
                continue
            route = Route((intent and intent.target) or self._trunk.name, self._remote)
            start = self._own_tip(route) or self._tip(route) or self._trunk.commit
            base = changeset.base_ref if changeset else history.fork_point(workspace.repo, commit, start)
            if base != commit:
                route, _, found = self._look(base, commit, route)
                id, status = (changeset.id, changeset.status) if changeset else (None, None)
                paths = found.paths[:MAX_PATHS]
                yield Reconciled(id, branch, found.content, found.state, paths, *route, status, status)

    def _look(
        self, base: str | None, commit: str, route: Route, landed: bool = False, remote_only: bool = False
    ) -> tuple[Route, str | None, delivery.DeliveryStatus]:
        """Search the remote branch, then the local branch if it is ahead."""
        workspace = self._workspace
        theirs = self._tip(route) if route.remote else None
        ours = None if remote_only else self._own_tip(route)
        if not workspace.repo.resolve(commit):
            return route, None, _NOT_SEEN
        if theirs:
            found = delivery.delivery_status(workspace, base, commit, theirs, landed=landed)
            if found.state != "absent" or not ours:
                return route, theirs, found
        if ours:
            return Route(route.target), ours, delivery.delivery_status(workspace, base, commit, ours, landed=landed)
        if route.target != self._trunk.name:  # a task's parent, since merged and deleted
            in_trunk = self._look(base, commit, route._replace(target=self._trunk.name), landed, remote_only)
            if in_trunk[2].counts:
                return in_trunk
        return route, None, _NOT_SEEN

    def _local_tip_if_ahead(self, route: Route) -> str | None:
        ours, theirs = self._tip(Route(route.target)), route.remote and self._tip(route)
        return None if ours and theirs and self._workspace.repo.is_ancestor(ours, theirs) else ours

    def _fetch(self, route: Route) -> str | None:
        target = targets.Target(self._workspace, route, self._lock)
        return target.tip() if route.remote else target.local_tip()


def _is_lost(workspace: Workspace, changeset: Changeset, tip: str | None, found: delivery.DeliveryStatus) -> bool:
    """Whether the target no longer shows work that the ledger records as landed."""
    if found.counts or not workspace.repo.resolve(changeset.git_ref):
        return False
    if tip is None:  # a local parent may have been merged and deleted, but a remote without the branch has nothing
        return changeset.status == "DELIVERED"
    # If the content cannot tell, the record is valid only while the target has the commit that landed.
    return found.content == "missing" or not delivery.has_landing_commit(workspace, changeset, tip)


def _settle(
    workspace: Workspace, changeset: Changeset, route: Route, tip: str | None, found: delivery.DeliveryStatus
) -> Reconciled:
    """Update the changeset's status to match its delivery status."""
    ledger, before = workspace.ledger, changeset.status
    with ledger.transaction():
        base = delivery.base_of(ledger, changeset)
        # Change nothing if it was queued or discarded meanwhile.
        unchanged = get_changeset(ledger, changeset.id).status == before
        if unchanged and tip and found.counts and before != route.arrived:
            earlier = changeset.integration_commit
            commit = earlier if earlier and workspace.repo.is_ancestor(earlier, tip) else found.present_at or tip
            succeed(ledger, begin(ledger, changeset, route, base=base), commit, reason=ALREADY_INTEGRATED)
        elif unchanged and before in LANDED and _is_lost(workspace, changeset, tip, found):
            move_changeset(ledger, changeset.id, "ACCEPTED", integration_commit=None)
            files = format_list(found.paths or changeset.files)
            lost = f"It was recorded as {before}, but {route} lacks its changes to {files}."
            landing = begin(ledger, get_changeset(ledger, changeset.id), route)
            fail(ledger, landing, Failure("content-missing", f"{lost} {discard_hint(changeset.id)}", found.paths))
        status = get_changeset(ledger, changeset.id).status
    paths = found.paths[:MAX_PATHS]
    return Reconciled(changeset.id, changeset.branch, found.content, found.state, paths, *route, status, before)

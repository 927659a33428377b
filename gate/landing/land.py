"""`land`: queues accepted work, waits until it has landed or failed, and reports the results."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from checks.config.registry import Registry
from checks.errors import GateError
from gate.accept.accept import accept
from gate.accept.caller import agent_marker
from gate.landing.live_agents import is_work_of, require_no_other_agent, running_tasks
from gate.landing.outcomes import ALREADY_INTEGRATED, Failure, fail, was_dropped_by_target
from gate.landing.queue import batch, journal, order, verifier
from gate.landing.queue.train import AlreadyThere, MergeTrain
from gate.landing.reconcile import reconcile
from gate.landing.routes import landing_rules
from gate.landing.selection import Request, Routed, assign_routes, named, repairing_commit
from gate.landing.targets import Target, landing_lock
from gate.ledger.changesets import Changeset, changesets_with_status, get_changeset
from gate.ledger.landings import Landing, Route, get_landing, in_state, last_landing
from gate.ledger.statuses import LANDED, Status
from gate.ledger.store import Ledger
from gate.ledger.tasks import task_at
from gate.verify.verdicts import Verification
from gate.verify.verifications import get_verification
from gate.work.changesets import preview_changeset
from gate.workspace import Workspace

MAX_RESTARTS = 10
Awaited = Literal["land", "pull-request"]


@dataclass
class Result:
    changeset_id: str | None
    """None in a dry run of a commit that has never been verified."""
    branch: str | None
    status: Status
    reason: str | None
    """Why it failed, or `content-already-integrated`."""
    paths: list[str]
    integration_commit: str | None
    landed: bool
    target: str
    remote: str | None
    message: str | None
    """For a failure, the cause and the next step. Otherwise a note, if there is anything to note."""
    acceptance_verification: str | None
    acceptance_reason: str | None
    verification_id: str | None
    """The checks' run on the merged tree."""
    verification: Verification | None
    """That run in full, if it is why the landing failed."""
    awaits: Awaited | None = None
    """What accepted work now waits for: a person's `land` in manual mode, or the merge of its pull request."""


@dataclass
class Report:
    results: list[Result] = field(default_factory=list)
    """In the order in which they were settled, or with `dry_run` would be merged."""
    dry_run: bool = False
    message: str | None = None
    """Why there are no results."""
    sent_back: list[str] = field(default_factory=list)
    """The changesets that `all` left out, because their target had them and dropped them."""

    @property
    def succeeded(self) -> bool:
        return self.dry_run or all(result.landed or result.awaits for result in self.results)


class _SettledError(Exception):
    """Raised to stop waiting for the lock, because another process has finished this call's landings."""


def land(workspace: Workspace, request: Request | None = None) -> Report:
    """Land the requested work. A failed landing is a result; only a refused acceptance or a bad request raises."""
    request = request or Request()
    request.validate()
    ledger = workspace.ledger
    recovered = [] if request.dry_run else _recover_abandoned(workspace)
    chosen = _chosen(workspace, request)
    sent_back = [each.id for each in chosen if request.all and was_dropped_by_target(ledger, each.id)]
    routed = assign_routes(workspace, request, chosen)
    rules = landing_rules(workspace, repairing_commit(request, chosen)) if routed else Registry().landing
    if request.dry_run:
        unfinished, routed = _set_aside_unfinished(workspace, routed)
        results = [_result(ledger, *each) for each in _predict(workspace, routed)]
    elif rules.mode == "manual" and (request.source != "land" or agent_marker()):
        unfinished, routed = _set_aside_unfinished(workspace, routed)
        results = _leave_to_a_person(ledger, request, routed)
    else:
        landings, routed = _set_aside_delivered(workspace, routed)
        unfinished, routed = _set_aside_unfinished(workspace, routed)
        earlier = [each for each in recovered if all(each.changeset_id != r.changeset.id for r in routed)]
        if rules.mode == "pull-request":  # a target that only this clone has cannot take one, so work lands there
            from gate.landing.pull_requests import propose

            landings += propose(workspace, [each for each in routed if each.route.remote], rules.open)
            routed = [each for each in routed if not each.route.remote]
        landings = (earlier if request.all else []) + landings + _queue_and_wait(workspace, routed)
        results = [_result(ledger, each, get_changeset(ledger, each.changeset_id)) for each in landings]
    results += unfinished
    nothing = "nothing to land" if request.all else "nothing to accept"
    return Report(results, request.dry_run, None if results else nothing, sent_back)


def _chosen(workspace: Workspace, request: Request) -> list[Changeset]:
    if request.all:
        return changesets_with_status(workspace.ledger, ("ACCEPTED", "INTEGRATING", "COMMITTED"))
    chosen = named(workspace, request.changesets)
    if chosen and request.overrides.allow_test_changes and not request.dry_run:
        from gate.accept.by_changeset import accept_changeset

        accept_changeset(workspace, chosen[0].id, request.overrides)
    worktrees = [workspace.at(path) for path in request.worktrees]
    for each in worktrees if chosen or worktrees else [workspace]:
        each.repo.require_worktree()
        if not request.dry_run:
            require_no_other_agent(each, task_at(each.ledger, each.repo.root, each.repo.head().branch))
        own = preview_changeset(each, each.repo.head()) if request.dry_run else accept(each, request.overrides)
        if isinstance(own, Changeset):
            chosen.append(own)
    return chosen


def _leave_to_a_person(ledger: Ledger, request: Request, routed: list[Routed]) -> list[Result]:
    """Return the results of a `merge` in manual mode, which lands nothing. Refuse an agent's `land`."""
    if request.source != "merge":
        message = 'Only a person may land work here, because foremerge.toml has mode = "manual"'
        raise GateError("FORBIDDEN", message, "Ask a person to run `foremerge land` from their own terminal.")
    results = []
    for changeset, route, _ in routed:
        landing = last_landing(ledger, changeset.id, "landed") if changeset.status in LANDED else None
        if landing and landing.target == route.target:
            results.append(_result(ledger, replace(landing, reason=ALREADY_INTEGRATED, message=None), changeset))
        else:
            waiting = _result(ledger, Landing(changeset.id, *route, changeset.status), changeset)
            results.append(replace(waiting, awaits="land"))
    return results


def _recover_abandoned(workspace: Workspace) -> list[Landing]:
    """Recover killed landings, and return those that had landed."""
    ledger = workspace.ledger
    journal.withdraw(workspace)
    abandoned = [landing.id for landing in in_state(ledger, "publishing") if journal.is_abandoned(workspace, landing)]
    if abandoned:
        with landing_lock(workspace) as lock:
            journal.recover(workspace, lock)
    return [landing for id in abandoned if (landing := get_landing(ledger, id)).state == "landed"]


def _set_aside_delivered(workspace: Workspace, routed: list[Routed]) -> tuple[list[Landing], list[Routed]]:
    """Split off the DELIVERED changesets that the remote still has. Any that it lost will land again."""
    ledger, done = workspace.ledger, []
    if delivered := {each.changeset.id: each.route for each in routed if each.changeset.status == "DELIVERED"}:
        reconcile(workspace, list(delivered))
    for id, route in delivered.items():
        if get_changeset(ledger, id).status == "DELIVERED" and (landing := last_landing(ledger, id, "landed")):
            if landing.target != route.target and workspace.repo.branch_tip(route.target):
                hint = f"To have it in {route.target} too, cherry-pick it onto a new branch and land that."
                raise GateError("INVALID_TRANSITION", f"{id} has been delivered to {landing.route}", hint)
            done.append(replace(landing, reason=ALREADY_INTEGRATED, message=None))
    return done, [each for each in routed if each.changeset.id not in {landing.changeset_id for landing in done}]


def _set_aside_unfinished(workspace: Workspace, routed: list[Routed]) -> tuple[list[Result], list[Routed]]:
    """Split off the work of live agents, and work that needs it. Only the caller can tell, so it is never queued."""
    tasks, refused, ready = running_tasks(workspace), [], []
    for each in routed:
        changeset = each.changeset
        needed = [changeset, *order.prerequisites_of(workspace, changeset).every] if tasks else []
        if task := next((task for task in tasks for work in needed if is_work_of(workspace, work, task)), None):
            message = (
                f"It is or needs work of the task {task.name}, whose agent is running. Land it once that has ended."
            )
            landing = Landing(changeset.id, *each.route, changeset.status, reason="not-ready", message=message)
            refused.append(_result(workspace.ledger, landing, changeset))
        else:
            ready.append(each)
    return refused, ready


def _queue_and_wait(workspace: Workspace, routed: list[Routed]) -> list[Landing]:
    """Queue the changesets, and return once this call or another has landed or failed each."""
    ledger, on_leaving = workspace.ledger, journal.INTERRUPTED

    def open_routes() -> list[Route]:
        return [landing.route for id in ids if (landing := get_landing(ledger, id)).is_open]

    def unless_settled() -> None:
        if not open_routes():
            raise _SettledError

    with journal.calling(workspace) as caller:
        try:
            with ledger.transaction():
                ids = [journal.enqueue(ledger, each.id, route, caller, because).id for each, route, because in routed]
            with contextlib.suppress(_SettledError), landing_lock(workspace, unless_settled) as lock:
                journal.recover(workspace, lock)
                while routes := open_routes():
                    _run_round(Target(workspace, routes[0], lock))
        except GateError as error:
            if error.code != "LOCK_TIMEOUT":
                raise
            on_leaving = Failure.of(error)
        finally:
            journal.withdraw(workspace, on_leaving, caller)
    return sorted((get_landing(ledger, id) for id in ids), key=lambda landing: landing.at)


def _run_round(target: Target) -> None:
    """Land or fail at least one of the landings queued on this route, whoever queued them."""
    workspace, route = target.workspace, target.route
    message = f"Others moved {route} first, {MAX_RESTARTS} times in a row. Land it again."
    failure = Failure("push-rejected" if route.remote else "integration-error", message)
    for _ in range(MAX_RESTARTS):
        journal.withdraw(workspace)
        waiting = [landing for landing in in_state(workspace.ledger, "waiting") if landing.route == route]
        queued = ((landing, get_changeset(workspace.ledger, landing.changeset_id)) for landing in waiting)
        try:
            batch.Batch(target).land(order.in_order(workspace, queued))
            return
        except journal.TargetMovedError:
            workspace.progress.step(str(route), "failed", "has moved; starting again from its new tip")
        except GateError as error:
            journal.recover(workspace, target.lock)
            failure = Failure.of(error)
            break
    for landing in waiting:
        fail(workspace.ledger, landing, failure)


def _predict(workspace: Workspace, routed: list[Routed]) -> Iterator[tuple[Landing, Changeset]]:
    """Merge as if every check would pass, and yield the landings that would result. Nothing is stored."""
    for route in dict.fromkeys(each.route for each in routed):
        landings = [each.draft() for each in routed if each.route == route]
        try:
            target = Target(workspace, route)
            tip = target.require_tip()
            train = MergeTrain(target, verifier.MergeVerifier(workspace, route, tip), tip, draft=True)
            outcomes = [(entry, train.add(entry)) for entry in order.in_order(workspace, landings)]
        except GateError as error:
            yield from ((replace(landing, **vars(Failure.of(error))), each) for landing, each in landings)
            continue
        for entry, outcome in outcomes:
            if isinstance(outcome, Failure):
                yield replace(entry.landing, **vars(outcome)), entry.changeset
            elif isinstance(outcome, AlreadyThere):
                yield replace(entry.landing, reason=ALREADY_INTEGRATED), entry.changeset
            else:
                yield replace(entry.landing, message=outcome.note), entry.changeset


def _result(ledger: Ledger, landing: Landing, changeset: Changeset) -> Result:
    landed = landing.state == "landed"
    blames_checks = landing.reason in ("checks-failed", "tests-changed", "target-red", "not-ready")
    at_fault = landing.verification_id if blames_checks else None
    return Result(
        changeset_id=changeset.id if changeset.id.startswith("chg_") else None,
        branch=changeset.branch,
        status=changeset.status,
        reason=landing.reason,
        paths=landing.paths,
        integration_commit=landing.integration_commit if landed else None,
        landed=landed,
        target=landing.target,
        remote=landing.remote,
        message=landing.message,
        acceptance_verification=changeset.acceptance_verification,
        acceptance_reason=changeset.acceptance_reason,
        verification_id=landing.verification_id,
        verification=get_verification(ledger, at_fault) if at_fault else None,
        awaits="pull-request" if landing.state == "proposed" else None,
    )

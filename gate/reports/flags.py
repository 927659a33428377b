"""Decides which states apply to one piece of work, and what to run next."""

import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from checks.hints import git_command, resolve_command
from checks.text import count, format_list
from gate.ledger.changesets import changesets_of_intent
from gate.ledger.conflicts import open_conflicts_of
from gate.ledger.intents import Intent
from gate.ledger.landings import has_pull_request, last_landing
from gate.ledger.statuses import LANDED, Status
from gate.ledger.tasks import Task
from gate.reports.conditions import STATES, Flag, State
from gate.reports.work_state import WorkState
from gate.tasks.rebased_copies import is_rebased_copy
from gate.verify.verdicts import Verification
from gate.workspace import Workspace

if TYPE_CHECKING:
    from gate.reports.overlaps import Overlap
    from gate.reports.positions import Position
    from gate.tasks.refusals import Refusal

_OF_STATUS: dict[Status | None, State] = {
    None: "no work",
    "INTENT": "planned",
    "CLAIMED": "planned",
    "ACCEPTED": "accepted",
    "COMMITTED": "landed",
    "DELIVERED": "delivered",
}


class Facts(NamedTuple):
    """What is known about one piece of work. The fields from `task` on come from its worktree."""

    intent: Intent | None
    recorded: WorkState
    target: str | None
    """What to call it in a command. None if it has neither a worktree nor a changeset."""
    commit: str | None
    is_stale: bool
    is_checking: bool
    is_removed: bool
    is_manual: bool
    """Whether only a person's `land` lands work."""
    task: Task | None = None
    position: "Position | None" = None
    overlaps: "Sequence[Overlap]" = ()
    refusal: "Refusal | None" = None
    has_passed_before: bool = False
    """Whether its stale verdict is a pass or was approved, and only a rebase or a new registry came since."""
    worktree: str = ""
    operation: str | None = None
    """The unfinished Git operation in its worktree."""
    agent_running: bool = False
    agent_stopped: bool = False
    uncommitted: int = 0
    """Counted only once the agent has stopped."""

    @property
    def status(self) -> Status | None:
        return self.intent.status if self.intent else None

    @property
    def is_published(self) -> bool:
        """Whether the newest changeset is for its current commit."""
        return self.recorded.changeset is not None and self.recorded.changeset.git_ref == self.commit

    def command(self, verb: str) -> str | None:
        return shlex.join(["foremerge", verb, self.target]) if self.target else None

    @property
    def has_task_worktree(self) -> bool:
        return self.task is not None and not self.is_removed

    @property
    def land_command(self) -> str | None:
        return self.command("merge" if self.has_task_worktree and not self.is_manual else "land")


def flags_of(workspace: Workspace, facts: Facts) -> list[Flag]:
    """Return every state that applies, by rank."""
    if facts.operation and facts.operation != "bisection" and not facts.agent_running:
        return [_unfinished_operation(facts.worktree, facts.operation)]  # HEAD is only a part of the work
    if _is_failure_approved(workspace, facts):
        facts = facts._replace(recorded=facts.recorded._replace(landing_failure=None))
    progress = _progress(workspace, facts)
    flags = [*_activity(workspace, facts), progress]
    if facts.status not in LANDED:
        flags += _conflicts(workspace, facts)
    if not (facts.agent_running or facts.is_checking):
        flags += _landing_failures(facts, progress)
        if _has_outdated_pull_request(workspace, facts, progress):
            detail = "It has changed since it was pushed for its pull request. Push it again."
            flags.append(Flag("pull request outdated", detail, facts.land_command))
    # A landing that failed on a conflict has already named these files.
    not_landed = [flag.paths for flag in flags if flag.state == "failed to land" and flag.paths]
    flags = [flag for flag in flags if flag.state != "conflicting" or flag.paths not in not_landed]
    states = {flag.state for flag in flags}
    if facts.agent_stopped and not facts.is_checking and not states & {"failed", "awaiting review"}:
        if facts.uncommitted:
            detail = f"The agent left {count(facts.uncommitted, 'uncommitted file')}."
            flags.append(Flag("stopped with unverified work", detail, facts.command("attach")))
        elif states & {"stale", "not checked"} and not facts.has_passed_before:
            detail = "The agent has exited, and its last commit is not checked. Review it, or `attach` to go on."
            flags.append(Flag("stopped with unverified work", detail, facts.command("review")))
        elif "unverified" in states:
            detail = "The agent has exited, and its last commit has not passed."
            flags.append(Flag("stopped with unverified work", detail, facts.command("attach")))
    return sorted(flags, key=lambda flag: STATES.index(flag.state))


def summarize_conflicts(facts: Facts) -> str:
    """Name the branches that the work conflicts with, and count its intent's open conflicts."""
    position = facts.position
    parts = []
    others = [each.other for each in facts.overlaps]
    if position and position.parent and position.conflicts is not None:
        others.insert(0, position.parent)
    if others and facts.status not in LANDED:
        parts.append(f"conflicts with {format_list(list(dict.fromkeys(others)), 2)}")
    if facts.recorded.open_conflicts:
        parts.append(count(facts.recorded.open_conflicts, "open conflict"))
    return "; ".join(parts)


def is_approved(workspace: Workspace, verification: Verification) -> bool:
    """Whether only changed tests keep a verification from passing, and a person has approved them."""
    if verification.reasons != ["tests-changed"]:
        return False
    from gate.accept.approvals import find_approved

    return not find_approved(workspace, verification).missing(verification.changed_tests)


def _unfinished_operation(worktree: str, operation: str) -> Flag:
    is_one_command = operation in ("rebase", "merge", "cherry-pick", "revert")  # otherwise Git's status names it
    command = git_command(worktree, operation, "--continue") if is_one_command else git_command(worktree, "status")
    detail = f"A {operation} is in progress. Resolve and `git add` any conflicts, and continue it."
    return Flag("operation in progress", detail, command)


def _has_outdated_pull_request(workspace: Workspace, facts: Facts, progress: Flag) -> bool:
    """Whether the work is ready to push, and its pull request has an earlier commit."""
    was_rebased = progress.state == "stale" and facts.has_passed_before
    is_ready = was_rebased or progress.state in ("verified", "approved", "accepted")
    has_failed = facts.is_published and facts.recorded.landing_failure is not None
    return bool(is_ready and not has_failed and facts.intent and has_pull_request(workspace.ledger, facts.intent.id))


def _landed_state(workspace: Workspace, facts: Facts) -> State:
    """Return the state of a commit that its parent contains. A rebased copy has the state of the commit that landed."""
    landed = changesets_of_intent(workspace.ledger, facts.intent.id, LANDED) if facts.intent else []
    if landed and facts.commit and is_rebased_copy(workspace, facts.commit, landed[-1].git_ref):
        return _OF_STATUS[landed[-1].status]
    return "landed"


def _activity(workspace: Workspace, facts: Facts) -> Iterator[Flag]:
    changeset = facts.recorded.changeset
    landing = last_landing(workspace.ledger, changeset.id) if changeset and facts.status == "INTEGRATING" else None
    if landing and landing.is_open:
        from gate.landing.queue.journal import is_abandoned

        if is_abandoned(workspace, landing):
            yield Flag("failed to land", "The landing was killed before it ended.", facts.land_command)
        else:
            yield Flag("landing")
    elif facts.agent_running:
        yield Flag("agent working")
    if facts.is_checking:
        yield Flag("checking")
    if facts.is_removed and facts.intent is None:
        yield Flag("worktree removed", "Its folder is gone.", "git worktree prune")
    elif facts.is_removed and facts.intent and facts.status not in LANDED:
        discard = f"foremerge work discard {facts.intent.id} --reason abandoned"
        if facts.task:
            discard = shlex.join(["foremerge", "drop", facts.task.name])
        yield Flag("worktree removed", "Its folder is gone. To give the work up:", discard)


def _progress(workspace: Workspace, facts: Facts) -> Flag:
    """Return how far the current commit has come, from planned to delivered."""
    last, position = facts.recorded.verification, facts.position
    by_status = Flag(_OF_STATUS.get(facts.status, "in progress"))
    has_commits = position.has_unlanded_commits if position else facts.commit is not None
    if facts.status in LANDED:
        return by_status
    if facts.status in ("ACCEPTED", "INTEGRATING") and facts.is_published:
        landing = facts.recorded.changeset and last_landing(workspace.ledger, facts.recorded.changeset.id)
        if landing and landing.state == "proposed":
            return Flag("in pull request", "Once it is merged:", "foremerge reconcile")
        if facts.status == "ACCEPTED" and facts.is_manual and not (facts.refusal or facts.recorded.landing_failure):
            return Flag("awaiting landing", "It is accepted, and only a person may land it.", facts.land_command)
        return Flag("accepted", command=facts.land_command if facts.status == "ACCEPTED" else None)
    if last and last.verdict == "FAILED" and not facts.is_stale:
        failed = format_list([check.name for check in last.checks if check.failed])
        detail = f"Did not pass{' on uncommitted work' if 'uncommitted-changes' in last.reasons else ''}: {failed}."
        is_being_fixed = facts.agent_running or facts.is_checking
        return Flag("unverified" if is_being_fixed else "failed", detail, f"foremerge log show {last.id}")
    if position and position.landed == "yes":
        return Flag(_landed_state(workspace, facts))
    has_failed_here = last is not None and last.verdict == "FAILED" and last.commit == facts.commit
    if not (has_commits or facts.is_published or has_failed_here):
        return by_status
    if last is None:
        return Flag("not checked", "No check has run.", facts.command("review"))
    if facts.has_passed_before:
        cause = "The checks have changed" if last.commit == facts.commit else "It was rebased"
        is_waiting = facts.is_manual and facts.status == "ACCEPTED" and not facts.refusal
        detail = f"{cause} since it {'passed' if last.passed else 'was approved'}. Landing checks it again."
        return Flag("awaiting landing" if is_waiting else "stale", detail, facts.land_command)
    if facts.is_stale:
        cause = "The checks have changed" if last.commit == facts.commit else "There are new commits"
        return Flag("stale", f"{cause} since the last verdict.", facts.command("review"))
    if last.reasons == ["tests-changed"]:
        from gate.accept.approvals import find_approved

        if missing := find_approved(workspace, last).missing(last.changed_tests):
            return Flag("awaiting review", f"It changes {count(len(missing), 'test')}.", facts.command("review"))
        return Flag("approved", "Its changed tests are approved.", facts.land_command)
    if last.reason == "protected-path" and not last.passed:
        return Flag("awaiting review", "It changes a protected file.", facts.command("review"))
    if not last.passed:
        return Flag("unverified", last.reason or "", f"foremerge log show {last.id}")
    return Flag("verified", command=facts.land_command)


def _is_failure_approved(workspace: Workspace, facts: Facts) -> bool:
    """Whether the last landing failed on changed tests, and a person has approved them since."""
    failure, last = facts.recorded.landing_failure, facts.recorded.verification
    if not (failure and last and failure.reason == "tests-changed"):
        return False
    from gate.accept.approvals import find_approved, found_at_landing

    found = found_at_landing(workspace.ledger, last)
    return bool(found) and not find_approved(workspace, last).missing(found)


def _landing_failures(facts: Facts, progress: Flag) -> Iterator[Flag]:
    failure = facts.recorded.landing_failure
    if facts.refusal:
        if not facts.uncommitted:  # otherwise it is stopped with unverified work
            # If the verdict is the cause, another merge would be refused too.
            command = progress.command if progress.state == "unverified" else facts.land_command
            yield Flag("failed to land", f"The merge was refused. {facts.refusal.message}", command)
    elif failure and facts.is_published and facts.status != "DELIVERED":
        detail = f"Did not land: {failure.reason}. {failure.message}"
        if failure.reason == "tests-changed":
            yield Flag("awaiting review", detail, facts.command("review"))
        else:
            command = facts.command("attach") if facts.has_task_worktree and failure.paths else facts.land_command
            yield Flag("failed to land", detail, command, failure.paths)


def branch_conflicts(facts: Facts) -> Iterator[Flag]:
    """Yield the conflicts in text or migrations, with the parent and with other open branches."""
    position = facts.position
    parent = position.parent if position else None
    rebase = None if facts.is_removed else facts.command("sync")
    if position and position.conflicts is not None:
        yield Flag("conflicting", f"It conflicts with {parent}.", rebase, position.conflicts)
    if text := [each for each in facts.overlaps if each.text]:
        detail = f"It conflicts with {format_list([each.other for each in text])}. Land one, then rebase the other."
        yield Flag("conflicting", detail, facts.land_command, sorted({path for each in text for path in each.text}))
    if siblings := [each for each in facts.overlaps if each.migrations]:
        others = [each.other for each in siblings]
        detail = f"Its migration has a sibling in {format_list(others)}. Renumber the one that lands later."
        paths = sorted({path for each in siblings for path in each.migrations})
        yield Flag("conflicting", detail, rebase if parent in others else facts.land_command, paths)


def _conflicts(workspace: Workspace, facts: Facts) -> Iterator[Flag]:
    yield from branch_conflicts(facts)
    if facts.intent and facts.recorded.open_conflicts:
        for worst in open_conflicts_of(workspace.ledger, facts.intent.id)[:1]:
            if worst.severity == "HIGH":
                yield Flag("conflicting", worst.explanation[:300], resolve_command(worst.id).line)

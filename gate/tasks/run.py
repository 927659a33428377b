"""`task` and `attach`: prepare a task's worktree, run an agent in it, and merge its work when it exits."""

import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from checks.config.registry import FILE_NAME
from checks.errors import GateError
from checks.findings import Finding
from checks.resources.variables import resource_variables
from checks.run.environment import worktree_environment
from checks.text import bounded, format_list, printable
from gate.clients.launch import Launcher, find_launcher, run_agent
from gate.clients.worktree_access import worktree_access
from gate.doctor.doctor import make_ready
from gate.git.repository import GATE_FOLDER
from gate.landing.live_agents import TASK_VARIABLE, agent_recorded, require_no_other_agent
from gate.landing.outcomes import last_failure_of_intent
from gate.ledger.approvals import Approval, insert_approval
from gate.ledger.changesets import landed_changeset_of
from gate.ledger.conflicts import MAX_LISTED, Conflict, open_conflicts_of, with_parties
from gate.ledger.intents import get_intent
from gate.ledger.scope import Scope
from gate.ledger.statuses import UNACCEPTED
from gate.ledger.store import Ledger
from gate.ledger.tasks import Task, update_task
from gate.registry import active_registry
from gate.tasks.aftermath import changes_since, processes_left, read_primary
from gate.tasks.agent_files import write_briefing
from gate.tasks.create import create_task, ensure_intent, plan_task, undo_task, undone_on_failure
from gate.tasks.left_work import forget_left_work
from gate.tasks.merge import MergeResult, merge
from gate.tasks.names import find_worktree
from gate.tasks.refusals import last_refusal
from gate.tasks.worktrees import task_lock, tasks_hint
from gate.verify.verifications import get_verification
from gate.work.base import base_of_head
from gate.workspace import Workspace

_CONFLICTS_IN_BRIEFING = 5
_FAILURE_CHARACTERS = 2000


@dataclass
class TaskRun:
    name: str
    worktree: str
    branch: str
    parent: str
    intent_id: str
    ready: bool
    findings: list[Finding]
    conflicts: list[Conflict]
    notes: list[str] = field(default_factory=list)
    agent: str | None = None
    agent_exit_code: int | None = None
    """Negative if a signal ended the agent. None if it was not started."""
    merge: MergeResult | None = None
    not_merged: str | None = None
    """Why no merge was attempted."""
    next_step: str | None = None
    left_running: list[str] = field(default_factory=list)
    """The agent's processes that outlived it."""
    primary_changes: str | None = None
    """What changed in the primary checkout while the agent ran, other than by landings."""


class Launch(NamedTuple):
    client: str | None = None
    argv: Sequence[str] = ()
    merge: bool = True
    quiet_stdout: bool = False
    proceed: Callable[[TaskRun], bool] = lambda _: True
    """Called just before the agent takes over the terminal. Returning False cancels the launch."""
    approve_tests: Callable[[TaskRun], bool] = lambda _: False
    """Called if only changed tests keep the work from landing. Returns whether a person has now approved them."""


def start_task(
    workspace: Workspace,
    name: str,
    prompt: str | None = None,
    scopes: Sequence[Scope] = (),
    how: Launch | None = None,
    tests_approved_because: str | None = None,
) -> TaskRun:
    """Create and prepare a task. Start an agent in it if `how` is given."""
    task = plan_task(workspace, name, prompt, scopes)
    launcher = how and find_launcher(how.client or workspace.settings.agent, how.argv, workspace.cwd)
    with task_lock(workspace, name):
        inside, notes = create_task(workspace, task)
        with undone_on_failure(workspace, task):
            if tests_approved_because:
                insert_approval(inside.ledger, Approval(task.id, tests_approved_because))
            run, context = _prepare(inside, task, launcher, scopes)
            run.notes += notes
            if not (how and launcher):
                run.next_step = f"Start an agent there: foremerge attach {name}"
                return run
            if not how.proceed(run):
                raise GateError("REFUSED", f"The task {name} was cancelled")
        try:
            _launch(inside, task, run, launcher, context, how)
        except GateError as error:
            if error.code == "AGENT_NOT_STARTED" and (note := undo_task(workspace, task)):
                error.hint = f"{error.hint}\n{note}" if error.hint else note
            raise
    return _merge_after_exit(workspace, inside, run, how)


def attach(workspace: Workspace, name: str | None, prompt: str | None, how: Launch) -> TaskRun:
    """Start the task's last agent, or the one that `how` names. `prompt` is added to the task's prompt."""
    tree = find_worktree(workspace, name)
    if (task := tree.task) is None:
        raise GateError("NOT_FOUND", f"{tree.root} is not a task's worktree", tasks_hint(workspace))
    inside, bounded_prompt = tree.enter(workspace), bounded("The prompt", prompt or "").strip()
    if how.client or how.argv:
        launcher = find_launcher(how.client, how.argv, workspace.cwd)
    else:
        launcher = find_launcher(task.client or workspace.settings.agent, task.argv, inside.repo.root)
    with task_lock(workspace, task.name):
        require_no_other_agent(workspace, task)
        run, context = _prepare(inside, task, launcher)
        if not how.proceed(run):
            raise GateError("REFUSED", "No agent was started")
        if task.client or task.argv:
            context += "\n\nAn agent has been here before. See `git log` and `git status`, and carry on from there."
        _launch(inside, task, run, launcher, f"{context}\n\nNow:\n{bounded_prompt}" if bounded_prompt else context, how)
    return _merge_after_exit(workspace, inside, run, how)


def _prepare(
    inside: Workspace, task: Task, launcher: Launcher | None, scopes: Sequence[Scope] = ()
) -> tuple[TaskRun, str]:
    """Declare an intent, install dependencies and write the briefing, which is returned too. Safe to repeat."""
    ledger, rules = inside.ledger, active_registry(inside)
    intent_id = ensure_intent(inside, task, scopes)
    findings = make_ready(inside, rules.registry)
    conflicts = with_parties(ledger, open_conflicts_of(ledger, intent_id)[:MAX_LISTED])
    problems = dict.fromkeys(finding.message.partition("\n")[0] for finding in findings)
    details = [f"Not ready: {problem}. `foremerge doctor` says more." for problem in problems]
    if rules.registry.checks and not findings:
        details.append("Their dependencies are installed.")
    if declared := get_intent(ledger, intent_id).scopes:
        details.append(f"The scopes declared for you: {', '.join(map(str, declared))[:2000]}.")
    for conflict in conflicts[:_CONFLICTS_IN_BRIEFING]:
        details.append(f"{conflict.severity} conflict {conflict.id}: {conflict.explanation} {conflict.suggestion}")
    details += _last_failed_landing(ledger, intent_id)
    refusal = last_refusal(inside.repo)
    if refusal and refusal.commit == inside.repo.head().commit and get_intent(ledger, intent_id).status in UNACCEPTED:
        details.append(f"The last merge was refused. {printable(refusal.message[:_FAILURE_CHARACTERS])}")
    root = str(inside.repo.root)
    run = TaskRun(task.name, root, task.branch, task.parent, intent_id, not findings, findings, conflicts)
    run.agent = launcher.title if launcher else None
    if rules.source != "trunk":
        run.notes = [f"{rules.trunk.name} has no {FILE_NAME}, so nothing can land. Run `foremerge init` and commit it."]
    if launcher:
        run.notes += worktree_access(launcher.argv, inside.repo).notes
    return run, write_briefing(inside, task, details)


def _last_failed_landing(ledger: Ledger, intent_id: str) -> list[str]:
    """Return the briefing's lines about why the task's last landing failed, which `verify` alone may not show."""
    if (failure := last_failure_of_intent(ledger, intent_id)) is None:
        return []
    lines = [f"The last landing failed ({failure.reason}): {failure.message[:_FAILURE_CHARACTERS]}"]
    checks = get_verification(ledger, failure.verification_id).checks if failure.verification_id else []
    if check := next((check for check in checks if check.failed and check.output_tail.strip()), None):
        lines.append(f"The output of {check.name} ended with:\n{check.output_tail.strip()[-_FAILURE_CHARACTERS:]}")
    return [printable(line) for line in lines]


def _launch(workspace: Workspace, task: Task, run: TaskRun, launcher: Launcher, prompt: str, how: Launch) -> None:
    program, *args = launcher.argv
    if "/" in program and not (workspace.repo.root / program).exists():
        program = launcher.found_at  # `attach` may be called from another folder
    client = launcher.client and launcher.client.name
    update_task(workspace.ledger, task, client=client, argv=[] if client else [program, *args])
    access = worktree_access(launcher.argv, workspace.repo)
    launcher = launcher._replace(argv=access.argv)
    env = _environment(workspace) | access.env | {TASK_VARIABLE: task.id, "FOREMERGE_PROMPT": prompt}
    root, primary, started = workspace.repo.root, read_primary(workspace), time.time()
    forget_left_work(workspace.repo)
    with agent_recorded(workspace, task) as on_start:
        run.agent_exit_code = run_agent(launcher, prompt, root, env, on_start, quiet_stdout=how.quiet_stdout)
    run.left_running = processes_left(task, root, started)
    run.primary_changes = changes_since(primary)


def _environment(workspace: Workspace) -> dict[str, str]:
    """Return the agent's variables: the caller's, with this worktree's tools and resources."""
    checkout = workspace.checkout(())
    resources = resource_variables(checkout, active_registry(workspace).registry.worktree)
    env = worktree_environment(checkout, os.environ, resources) | {"PWD": str(workspace.repo.root)}
    if workspace.database.parent != workspace.folder or "FOREMERGE_DB" in os.environ:
        env["FOREMERGE_DB"] = str(workspace.database)
    own = Path(sys.argv[0]).resolve().with_name("foremerge")
    if own.exists() and not shutil.which("foremerge", path=env["PATH"]):  # it lives in the primary's virtualenv
        link = workspace.repo.git_dir / GATE_FOLDER / "bin" / own.name
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(own)
        env["PATH"] += f"{os.pathsep}{link.parent}"
    return env


def _merge_after_exit(workspace: Workspace, inside: Workspace, run: TaskRun, how: Launch) -> TaskRun:
    """Merge the work if the agent exited normally. Passing checks alone do not show that a task is finished."""
    code, name = run.agent_exit_code or 0, run.name
    if code:
        ending = f"exited with {code}" if code > 0 else f"was ended by a signal ({signal.strsignal(-code)})"
        run.not_merged = f"{run.agent} {ending}, so its work may be unfinished"
    elif how.merge and inside.repo.root.is_dir() and inside.repo.head().branch != run.branch:
        run.not_merged = f"{run.agent} left the branch {run.branch}"
    elif run.left_running:
        run.not_merged = f"{run.agent} left processes running, which may still be working"
    elif run.primary_changes and inside.repo.root.is_dir() and _has_no_commits(inside, run.parent):
        run.not_merged = f"{run.agent} committed nothing in its worktree, and may have worked in the primary checkout"
    if run.left_running:
        run.not_merged = f"{run.not_merged}. Still running: {format_list(run.left_running, 10)}"
    run.next_step = f"Carry on with `foremerge attach {name}`, or land what is there with `foremerge merge {name}`."
    if run.not_merged or not how.merge:
        return run
    try:
        run.merge = _merge_with_approval(workspace, run, how)
    except GateError as error:
        error.details |= {field: getattr(run, field) for field in ("worktree", "branch", "parent", "intent_id")}
        error.hint = "\n".join(filter(None, (run.primary_changes, error.hint))) or None
        raise
    except KeyboardInterrupt as interruption:
        interruption.add_note(run.next_step)
        raise
    run.next_step = run.merge.next_step
    return run


def _has_no_commits(inside: Workspace, parent: str) -> bool:
    head = inside.repo.head()
    return base_of_head(inside, head, parent) == head.commit and not landed_changeset_of(inside.ledger, head.commit)


def _merge_with_approval(workspace: Workspace, run: TaskRun, how: Launch) -> MergeResult:
    """Merge the task. Each time that changed tests stop it, ask for their approval and try again."""
    while True:
        try:
            merged = merge(workspace, run.name)
        except GateError as error:
            verification = error.details.get("verification")
            awaits_approval = error.code == "UNVERIFIED" and verification and verification.reasons == ["tests-changed"]
            if not (awaits_approval and how.approve_tests(run)):
                raise
        else:
            if all(each.reason != "tests-changed" for each in merged.results) or not how.approve_tests(run):
                return merged

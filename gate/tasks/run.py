"""`task` and `attach`: an agent's time in its worktree, and what follows when it exits."""

import os
import shutil
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from checks.config.registry import Check
from checks.errors import GateError
from checks.findings import Finding
from checks.run.environment import check_environment
from checks.text import bounded
from gate.clients.launch import Launcher, find_launcher, run_agent
from gate.git.repository import GATE_FOLDER
from gate.ledger.conflicts import Conflict
from gate.ledger.scope import Scope
from gate.ledger.tasks import Task, update_task
from gate.tasks.create import Briefing, create_task, plan_task, prepare, undo_task, undone_on_failure
from gate.tasks.merge import Merge, merge
from gate.tasks.names import find_worktree
from gate.tasks.records import holding
from gate.tasks.worktrees import tasks_hint
from gate.workspace import Workspace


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
    """Negative where a signal ended it. None where it was not started."""
    merge: Merge | None = None
    not_merged: str | None = None
    """Why the work was not offered to the gate, although that was wanted."""
    next_step: str | None = None


class Launch(NamedTuple):
    client: str | None = None
    argv: Sequence[str] = ()
    merge: bool = True
    """When the agent exits."""
    quiet_stdout: bool = False
    proceed: Callable[[TaskRun], bool] = lambda _: True
    """Called just before the agent takes the terminal. False calls it off."""


def start_task(
    workspace: Workspace, name: str, prompt: str | None = None, scopes: Sequence[Scope] = (), how: Launch | None = None
) -> TaskRun:
    """With no `how`, the worktree is made ready and no agent is started."""
    task = plan_task(workspace, name, prompt, scopes)
    launcher = how and find_launcher(how.client or workspace.settings.agent, how.argv, workspace.cwd)
    with holding(workspace, name):
        site, briefing = create_task(workspace, task, scopes)
        run = _described(site, task, briefing, launcher)
        if not (how and launcher):
            run.next_step = f"Start an agent there: foremerge attach {name}"
            return run
        with undone_on_failure(workspace, task):
            if not how.proceed(run):
                raise GateError("REFUSED", f"The task {name} was called off")
        try:
            _launch(site, task, run, launcher, briefing.context, how)
        except GateError as error:
            if error.code == "AGENT_NOT_STARTED":
                undo_task(workspace, task)
            raise
    return _conclude(workspace, site, run, how)


def attach(workspace: Workspace, name: str | None, prompt: str | None, how: Launch) -> TaskRun:
    """Start the agent that ran last, or another. A `prompt` is added to the task's own."""
    place = find_worktree(workspace, name)
    if (task := place.task) is None:
        raise GateError("NOT_FOUND", f"{place.root} is not a task's worktree", tasks_hint(workspace))
    site, bounded_prompt = place.enter(workspace), bounded("The prompt", prompt or "").strip()
    if how.client or how.argv:
        launcher = find_launcher(how.client, how.argv, workspace.cwd)
    else:
        launcher = find_launcher(task.client or workspace.settings.agent, task.argv, site.repo.root)
    with holding(workspace, task.name):
        briefing = prepare(site, task)
        run, context = _described(site, task, briefing, launcher), briefing.context
        if not how.proceed(run):
            raise GateError("REFUSED", "No agent was started")
        if task.client or task.argv:
            context += "\n\nAn agent has been here before. See `git log` and `git status`, and carry on from there."
        _launch(site, task, run, launcher, f"{context}\n\nNow:\n{bounded_prompt}" if bounded_prompt else context, how)
    return _conclude(workspace, site, run, how)


def _described(workspace: Workspace, task: Task, briefing: Briefing, launcher: Launcher | None) -> TaskRun:
    where = task.name, str(workspace.repo.root), task.branch, task.parent
    found = briefing.findings, briefing.conflicts, briefing.notes
    return TaskRun(*where, briefing.intent_id, not briefing.findings, *found, launcher.title if launcher else None)


def _launch(workspace: Workspace, task: Task, run: TaskRun, launcher: Launcher, prompt: str, how: Launch) -> None:
    program, *args = launcher.argv
    if "/" in program and not (workspace.repo.root / program).exists():
        program = launcher.found_at  # `attach` may be called from another folder
    client = launcher.client and launcher.client.name
    update_task(workspace.ledger, task, client=client, argv=[] if client else [program, *args])
    env = _environment(workspace) | {"FOREMERGE_TASK": task.id, "FOREMERGE_PROMPT": prompt}
    run.agent_exit_code = run_agent(launcher, prompt, workspace.repo.root, env, quiet_stdout=how.quiet_stdout)


def _environment(workspace: Workspace) -> dict[str, str]:
    """What a check that is passed every variable would get: this worktree's tools, and no way into another's."""
    everything = Check(**dict.fromkeys(Check._fields) | {"cwd": ".", "env": {}, "pass_env": ["*"]})  # type: ignore[arg-type]
    env = check_environment(everything, workspace.checkout(()), os.environ) | {"PWD": str(workspace.repo.root)}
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


def _conclude(workspace: Workspace, site: Workspace, run: TaskRun, how: Launch) -> TaskRun:
    """Passing checks do not show that a task is finished, so only an agent that ended well has its work offered."""
    code, name = run.agent_exit_code or 0, run.name
    if code:
        ending = f"exited with {code}" if code > 0 else f"was ended by a signal ({signal.strsignal(-code)})"
        run.not_merged = f"{run.agent} {ending}, so its work may be unfinished"
    elif how.merge and site.repo.root.is_dir() and site.repo.head().branch != run.branch:
        run.not_merged = f"{run.agent} left the branch {run.branch}"
    run.next_step = f"Carry on with `foremerge attach {name}`, or land what is there with `foremerge merge {name}`."
    if run.not_merged or not how.merge:
        return run
    try:
        run.merge = merge(workspace, name)
    except GateError as error:
        error.details |= {field: getattr(run, field) for field in ("worktree", "branch", "parent", "intent_id")}
        raise
    except KeyboardInterrupt as interruption:
        interruption.add_note(run.next_step)
        raise
    run.next_step = run.merge.next_step
    return run

"""Makes a task's worktree, and readies it for an agent."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from checks.config.registry import FILE_NAME, Registry, format_command
from checks.errors import GateError
from checks.findings import Finding
from checks.text import bounded
from gate.conflicts.scopes import checked_scopes
from gate.doctor.doctor import make_ready
from gate.git.checkouts import disable_sparse_checkout
from gate.git.refs import delete_branch
from gate.git.worktrees import git_dirs
from gate.ledger.conflicts import MAX_LISTED, Conflict, open_conflicts_of, with_parties
from gate.ledger.intents import get_intent
from gate.ledger.scope import Scope
from gate.ledger.tasks import BRANCH_PREFIX, Task, open_task, open_tasks
from gate.registry import active_registry
from gate.tasks.agent_files import copy_client_config, write_briefing
from gate.tasks.records import close_task, marker
from gate.tasks.removal import remove_task
from gate.tasks.worktrees import all_worktrees, worktree_of
from gate.work.declaring import publish_intent
from gate.work.intents import intent_here
from gate.work.worktrees import create_worktree
from gate.workspace import Workspace

_NAME = re.compile(r"(?!.*\.\.)\w[\w.-]{0,59}(?<!\.)(?<!\.lock)")
_CONFLICTS_TOLD = 5


@dataclass
class Briefing:
    intent_id: str
    context: str
    findings: list[Finding]
    """What still keeps a check from running."""
    conflicts: list[Conflict]
    notes: list[str]


def plan_task(workspace: Workspace, name: str, prompt: str | None, scopes: Sequence[Scope]) -> Task:
    """Refuse whatever can be refused before anything is made."""
    repo = workspace.repo
    if not _NAME.fullmatch(name):
        hint = "Use up to 60 letters, digits, `_`, `-` and `.`, such as fix-auth. The prompt comes after the name."
        raise GateError("INVALID_INPUT", f"{name[:80]!r} is not a name that a task can have", hint)
    bounded("The prompt", prompt or "")
    checked_scopes(scopes, repo.root)
    start, _, parent = repo.head()
    if parent is None:
        message = "HEAD is detached, so the task would have no branch to return to"
        raise GateError("INVALID_INPUT", message, "Switch to the branch that the work is for.")
    active_registry(workspace)
    folder = str(_folder_for(workspace, name))
    return Task(name, folder, BRANCH_PREFIX + name, parent, start, (prompt or "").strip() or None)


def create_task(workspace: Workspace, task: Task, scopes: Sequence[Scope]) -> tuple[Workspace, Briefing]:
    """All or nothing. The caller holds the task's lock."""
    _require_room(workspace, task)
    open_task(workspace.ledger, task)
    with undone_on_failure(workspace, task):
        workspace.progress.step("worktree", "running", task.worktree)
        with workspace.lock_common_dir():
            try:
                create_worktree(workspace, task.branch, Path(task.worktree), task.start)
            finally:  # a post-checkout hook can fail, and leave the worktree made
                _mark(workspace, task)
            site = workspace.at(Path(task.worktree))
            disable_sparse_checkout(site.repo)  # part of a commit cannot be verified
        sources = dict.fromkeys([None if workspace.repo.bare else workspace.repo.root, site.checkout(()).primary])
        notes = copy_client_config(site, task, [source for source in sources if source])
        workspace.progress.step("worktree", "done", task.worktree)
        briefing = prepare(site, task, scopes)
    briefing.notes += notes
    return site, briefing


def prepare(workspace: Workspace, task: Task, scopes: Sequence[Scope] = ()) -> Briefing:
    """Open an intent, provision, and write down what the agent should know. Doing it again is harmless."""
    ledger, rules = workspace.ledger, active_registry(workspace)
    intent_id = ensure_intent(workspace, task, scopes)
    findings = make_ready(workspace, rules.registry)
    conflicts = with_parties(ledger, open_conflicts_of(ledger, intent_id)[:MAX_LISTED])
    context = _context(workspace, task, rules.registry, get_intent(ledger, intent_id).scopes, findings, conflicts)
    write_briefing(workspace, task, context)
    notes = []
    if rules.source != "trunk":
        notes.append(f"{rules.trunk.name} has no {FILE_NAME}, so nothing can land. Run `foremerge init` and commit it.")
    return Briefing(intent_id, context, findings, conflicts, notes)


def ensure_intent(workspace: Workspace, task: Task, scopes: Sequence[Scope] = ()) -> str:
    """The live intent here. Work that follows a landing gets a new one, which is bound for the parent too."""
    if live := intent_here(workspace, workspace.repo.head()):
        return live
    summary = task.prompt.splitlines()[0][:200] if task.prompt else task.name
    return publish_intent(workspace, summary, scopes, task=task.name, target=task.parent).intent.id


@contextlib.contextmanager
def undone_on_failure(workspace: Workspace, task: Task) -> Iterator[None]:
    try:
        yield
    except BaseException as failure:
        kept = None
        with contextlib.suppress(GateError, OSError):  # the first failure is the one to tell of
            kept = undo_task(workspace, task)
        if kept and isinstance(failure, GateError):
            failure.hint = f"{task.worktree} was kept: {kept}"
        raise


def undo_task(workspace: Workspace, task: Task) -> str | None:
    """Take back a task that no agent has run in. Returns why not, if somebody has begun work there even so."""
    if worktree_of(workspace, task):
        reasons = remove_task(workspace, task, unused=True).reasons
        return "; ".join(reason.message for reason in reasons) or None
    ref = f"refs/heads/{task.branch}"
    if (tip := workspace.repo.resolve(ref)) and workspace.repo.is_ancestor(tip, f"refs/heads/{task.parent}"):
        delete_branch(workspace.repo, task.branch, tip)
    close_task(workspace.ledger, task)
    return None


def _folder_for(workspace: Workspace, name: str) -> Path:
    """Beside the primary checkout, wherever the call is from: Node would find that one's packages from inside it."""
    primary = workspace.repo.worktrees()[0].path
    project = primary.parent.name if primary.name in (".git", ".bare") else primary.name.removesuffix(".git")
    chosen = workspace.settings.worktrees_dir
    folder = primary / os.path.expanduser(chosen) if chosen else primary.parent
    return folder.resolve() / f"{project}-agent-{name}"


def _require_room(workspace: Workspace, task: Task) -> None:
    repo, places, another = workspace.repo, all_worktrees(workspace), "Choose another name."
    if any(place.task and place.task.name == task.name for place in places):
        hint = f"Carry on with it: foremerge attach {task.name}"
        raise GateError("INVALID_INPUT", f"The task {task.name} already exists", hint)
    if os.path.lexists(task.worktree) or Path(task.worktree) in git_dirs(repo):
        raise GateError("INVALID_INPUT", f"{task.worktree} already exists", another)
    if repo.branch_tip(task.branch):
        raise GateError("INVALID_INPUT", f"The branch {task.branch} already exists", another)
    if repo.resolve("refs/heads/agent"):
        message = f"Git cannot have a branch {task.branch} beside the branch agent"
        raise GateError("INVALID_INPUT", message, "Rename that one: git branch -m agent NEW")
    for earlier in open_tasks(workspace.ledger):
        if earlier.name == task.name and earlier.state == "open":  # somebody removed it with Git alone
            close_task(workspace.ledger, earlier)


def _mark(workspace: Workspace, task: Task) -> None:
    if git_dir := git_dirs(workspace.repo).get(Path(task.worktree)):
        marker(git_dir).parent.mkdir(mode=0o700, exist_ok=True)
        marker(git_dir).write_text(task.id)


def _context(
    workspace: Workspace,
    task: Task,
    registry: Registry,
    scopes: list[Scope],
    findings: list[Finding],
    conflicts: list[Conflict],
) -> str:
    lines = [
        f"You are working on the task {task.name}, in the Git worktree {workspace.repo.root}.",
        f"Its branch, {task.branch}, is bound for {task.parent}. Stay in this folder and on this branch.",
        "Commit your work, and run `foremerge verify` until it says VERIFIED. If you cannot get there, say why.",
        f"Do not merge or push. The gate lands what you commit, once the checks pass. Leave {FILE_NAME} as it is.",
    ]
    if registry.checks:
        checks = "; ".join(
            f"{check.name} (`{format_command(check.command)[:200]}`)" for check in registry.checks.values()
        )
        lines.append(f"The checks: {checks}." + ("" if findings else " What they need is installed."))
    problems = dict.fromkeys(finding.message.partition("\n")[0] for finding in findings)
    lines += [f"Not ready: {problem}. `foremerge doctor` says more." for problem in problems]
    if scopes:
        lines.append(f"The plan that is declared for you: {', '.join(map(str, scopes))[:2000]}.")
    for conflict in conflicts[:_CONFLICTS_TOLD]:
        lines.append(f"{conflict.severity} conflict {conflict.id}: {conflict.explanation} {conflict.suggestion}")
    return "\n".join([*lines, "", f"The task:\n{task.prompt}" if task.prompt else "Ask what the task is."])

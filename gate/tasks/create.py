"""Creates a task's branch and worktree, and undoes that on failure."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from checks.errors import GateError
from checks.text import bounded
from gate.conflicts.scopes import checked_scopes
from gate.git.checkouts import disable_sparse_checkout
from gate.git.git_folder import git_dirs
from gate.git.refs import delete_branch
from gate.ledger.scope import Scope
from gate.ledger.tasks import Task, open_task, open_tasks
from gate.registry import active_registry
from gate.tasks.agent_files import copy_client_config
from gate.tasks.merge_status import find_parent
from gate.tasks.removal import remove_task
from gate.tasks.saving import saved_folder
from gate.tasks.worktrees import BRANCH_PREFIX, all_worktrees, close_task, marker, worktree_of
from gate.work.declaring import publish_intent
from gate.work.intents import intent_here
from gate.work.worktrees import create_worktree
from gate.workspace import Workspace

_NAME = re.compile(r"(?!.*\.\.)\w[\w.-]{0,59}(?<!\.)(?<!\.lock)")


def plan_task(workspace: Workspace, name: str, prompt: str | None, scopes: Sequence[Scope]) -> Task:
    """Validate the input and return the task's record, without creating anything."""
    repo = workspace.repo
    if not _NAME.fullmatch(name):
        hint = "Use up to 60 letters, digits, `_`, `-` and `.`, such as fix-auth. The prompt comes after the name."
        raise GateError("INVALID_INPUT", f"{name[:80]!r} is not a valid task name", hint)
    bounded("The prompt", prompt or "")
    checked_scopes(scopes, repo.root)
    start, _, parent = repo.head()
    if parent is None:
        message = "HEAD is detached, so the task would have no branch to return to"
        raise GateError("INVALID_INPUT", message, "Switch to the branch that the work is for.")
    active_registry(workspace)
    if parent == workspace.trunk.name:
        start = find_parent(workspace, parent).tips[0]  # the remote's tip, if the local branch is only behind it
    # The default is beside the primary checkout, because inside it Node would find the primary's packages.
    primary, chosen = repo.worktrees()[0].path, workspace.settings.worktrees_dir
    project = primary.parent.name if primary.name in (".git", ".bare") else primary.name.removesuffix(".git")
    container = primary / os.path.expanduser(chosen) if chosen else primary.parent
    folder = str(container.resolve() / f"{project}-agent-{name}")
    return Task(name, folder, BRANCH_PREFIX + name, parent, start, (prompt or "").strip() or None)


def create_task(workspace: Workspace, task: Task) -> tuple[Workspace, list[str]]:
    """Create the worktree. Return its workspace and any notes. The caller holds the task's lock."""
    repo = workspace.repo
    another = "Choose another name."
    if any(tree.task and tree.task.name == task.name for tree in all_worktrees(workspace)):
        hint = f"Continue it: foremerge attach {task.name}"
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
    open_task(workspace.ledger, task)
    with undone_on_failure(workspace, task):
        workspace.progress.step("worktree", "running", task.worktree)
        with workspace.lock_common_dir():
            try:
                create_worktree(workspace, task.branch, Path(task.worktree), task.start)
            finally:  # a post-checkout hook can fail, and leave the worktree made
                if git_dir := git_dirs(workspace.repo).get(Path(task.worktree)):
                    marker(git_dir).parent.mkdir(mode=0o700, exist_ok=True)
                    marker(git_dir).write_text(task.id)
            created = workspace.at(Path(task.worktree))
            disable_sparse_checkout(created.repo)  # part of a commit cannot be verified
        sources = dict.fromkeys([None if workspace.repo.bare else workspace.repo.root, created.checkout(()).primary])
        notes = copy_client_config(created, task, [source for source in sources if source])
        workspace.progress.step("worktree", "done", task.worktree)
    if task.start != repo.branch_tip(task.parent):
        notes.append(f"The local {task.parent} is behind, so the task starts from the remote's, as last fetched.")
    return created, notes


def ensure_intent(workspace: Workspace, task: Task, scopes: Sequence[Scope] = ()) -> str:
    """Return the worktree's live intent, declaring one that targets the parent if there is none."""
    if live := intent_here(workspace, workspace.repo.head()):
        return live
    summary = task.prompt.splitlines()[0][:200] if task.prompt else task.name
    return publish_intent(workspace, summary, scopes, task=task.name, target=task.parent).intent.id


@contextlib.contextmanager
def undone_on_failure(workspace: Workspace, task: Task) -> Iterator[None]:
    try:
        yield
    except BaseException as failure:
        note = None
        with contextlib.suppress(GateError, OSError):  # the first failure is the one to report
            note = undo_task(workspace, task)
        if note and isinstance(failure, GateError):
            failure.hint = f"{failure.hint}\n{note}" if failure.hint else note
        elif note:
            failure.add_note(note)
        raise


def undo_task(workspace: Workspace, task: Task) -> str | None:
    """Remove a task that no agent has run in. Return a note if its worktree was kept, or files were saved."""
    if worktree_of(workspace, task):
        reasons, _ = remove_task(workspace, task, unused=True)
        if reasons:
            return f"{task.worktree} was kept: {'; '.join(reason.message for reason in reasons)}"
        saved = saved_folder(workspace, task)
        return f"Its ignored files are saved in {saved}" if saved.exists() else None
    ref = f"refs/heads/{task.branch}"
    tip = workspace.repo.resolve(ref)
    if tip and (tip == task.start or workspace.repo.is_ancestor(tip, f"refs/heads/{task.parent}")):
        delete_branch(workspace.repo, task.branch, tip)
    close_task(workspace.ledger, task)
    return None

"""Finds the reasons to keep a task's worktree. `git worktree remove` checks few of them, even without --force."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from checks.text import count, format_list
from gate.git import git_folder
from gate.git.history import commits_between
from gate.git.repository import Repository
from gate.git.snapshots.listings import is_dirty
from gate.ledger.tasks import Task, names_targeting
from gate.tasks.contents import LOCAL_SETTINGS, Contents, TreeStats
from gate.tasks.merge_status import base_of_unlanded, find_parent, has_landed
from gate.tasks.worktrees import TaskWorktree
from gate.work.base import task_start
from gate.workspace import Workspace

Kind = Literal[
    "not-ours",
    "locked",
    "in-use",
    "new",
    "parent-of-task",
    "operation-under-way",
    "unmerged-commits",
    "stray-commits",
    "stash",
    "uncommitted-changes",
    "ignored-files",
    "nested-repository",
    "submodule-commits",
    "changed-meanwhile",
    "teardown-failed",
    "unreadable",
]

ABOUT_UNSAVED_WORK: tuple[Kind, ...] = (
    "unmerged-commits",
    "stray-commits",
    "stash",
    "uncommitted-changes",
    "ignored-files",
)
"""The blockers that `drop` lifts. It saves that work, and a stash outlives its worktree."""

_MAX_PATHS = 50
_EXIT_WAIT_SECONDS = 1.5
_NEW_FOR = timedelta(days=1)


@dataclass
class Blocker:
    kind: Kind
    message: str
    paths: list[str] = field(default_factory=list)


def about_paths(kind: Kind, what: str, paths: list[str]) -> list[Blocker]:
    return [Blocker(kind, f"{what}: {format_list(paths)}", paths[:_MAX_PATHS])] if paths else []


def in_commits(primary: Workspace, tree: TaskWorktree, task: Task, commits: Iterable[str]) -> Iterator[Blocker]:
    """Yield blockers for commits that have not landed, and for tasks that target this task's branch."""
    parent = find_parent(primary, task.parent)
    for commit in dict.fromkeys(commits):
        if (landed := has_landed(primary, tree.origin, commit, parent)) == "unknown":
            message = f"{task.parent} has other edits to the lines that it changed, so it may not have landed"
            yield Blocker("unmerged-commits", message)
        elif landed == "no":
            base = base_of_unlanded(primary, tree.origin, commit, parent, parent.tips[0]) if parent.tips else None
            ahead = len(commits_between(primary.repo, base, commit)) if base else 0
            what = f"the content of {count(ahead, 'commit')}" if ahead else "its content"
            yield Blocker("unmerged-commits", f"{task.parent} lacks {what}, up to {commit[:8]}")
        elif start := task_start(primary, tree.origin, commit):
            orphans = git_folder.on_no_other_branch(primary.repo.common_dir, start, task.branch)
            if orphans and has_landed(primary, None, start, parent) != "yes":
                message = (
                    f"it started from {count(len(orphans), 'commit')} that no other branch has now, up to {start[:8]};"
                    f" put a branch there, or drop them with `foremerge sync {task.name}`"
                )
                yield Blocker("stray-commits", message)
    if children := names_targeting(primary.ledger, task.branch):
        yield Blocker("parent-of-task", f"other tasks target its branch: {format_list(children)}")


def if_new(primary: Workspace, tree: TaskWorktree, task: Task) -> Iterator[Blocker]:
    if datetime.now(UTC) - datetime.fromisoformat(task.created_at) <= _NEW_FOR:
        landed = has_landed(primary, tree.origin, tree.worktree.commit or "", find_parent(primary, task.parent))
        if landed == "empty" and not git_folder.commits_made(tree.git_dir, "HEAD"):
            yield Blocker("new", f"it is new, with no work yet; `foremerge merge {task.name}` removes it")


def in_git_folder(tree: TaskWorktree, task: Task) -> Iterator[Blocker]:
    """Yield blockers for what would be lost with Git's entry for the worktree, even if its folder is gone."""
    git_dir, lock = tree.git_dir, tree.worktree.locked
    if lock is not None:
        yield Blocker("locked", f"it is locked ({lock})" if lock else "it is locked")
    if operation := git_folder.operation_in_progress(git_dir):
        yield Blocker("operation-under-way", f"a {operation} is in progress")
    if stray := [commit[:8] for commit in git_folder.worktree_only_commits(git_dir)]:
        yield Blocker("stray-commits", f"{count(len(stray), 'commit')} made here on no branch: {format_list(stray)}")
    if stashes := git_folder.stashes_on(git_dir, task.branch):
        yield Blocker("stash", f"work on its branch is stashed: {format_list(stashes)}")
    modules = [each for each in git_folder.submodule_git_dirs(git_dir) if git_folder.unpushed_commits(each)]
    names = [str(each.relative_to(git_dir / "modules")) for each in modules]
    yield from about_paths("submodule-commits", "a submodule has commits that were never pushed", names)
    if tree.is_gone:
        yield from about_paths("uncommitted-changes", "staged, but not committed", git_folder.staged_paths(git_dir))


def in_folder(workspace: Workspace, task: Task, stats: TreeStats, *, unused: bool) -> Iterator[Blocker]:
    """Yield blockers for files. An `unused` worktree's ignored files are saved aside, so they do not block."""
    contents, root = Contents(workspace, task), workspace.repo.root
    saved_aside = {path for path in LOCAL_SETTINGS if path not in contents.checkout.tracked}
    uncommitted = [path for path in contents.uncommitted() if path not in saved_aside]
    yield from about_paths("uncommitted-changes", "not committed", uncommitted)
    if not unused:
        ignored = [path for path in contents.irreplaceable() if path not in saved_aside]
        yield from about_paths("ignored-files", "ignored by Git, and found nowhere else", ignored)
    # A repository can be deep inside a dependency or a cache, where nothing else looks.
    nested = {path.rstrip("/").removesuffix("/.git") for path in stats if path.endswith(("/.git", "/.git/"))}
    at_risk = {path for path in nested if _has_local_work(root / path, workspace.repo)}
    inside = f"{root}/"
    at_risk |= {other.removeprefix(inside) for other in map(str, contents.checkout.others) if other.startswith(inside)}
    yield from about_paths("nested-repository", "another checkout lies inside it", sorted(at_risk))
    device = root.stat().st_dev
    mounts = [path for path, mark in stats.items() if path.endswith("/") and mark != device]
    yield from about_paths("in-use", "another file system is mounted inside it", mounts[:1])


def in_processes(root: Path, *, except_self: bool, wait: bool = False) -> list[Blocker]:
    """Return a blocker if a process uses the folder. `wait` gives an agent's child processes a moment to exit."""
    import psutil

    deadline = time.monotonic() + (_EXIT_WAIT_SECONDS if wait else 0)
    while True:
        users = ["this foremerge, which is installed there"] if Path(sys.prefix).resolve().is_relative_to(root) else []
        for process in psutil.process_iter(["name", "cwd", "exe", "open_files"]):
            facts = process.info
            paths = [facts["cwd"], facts["exe"], *(file.path for file in facts["open_files"] or ())]
            is_exempt = except_self and process.pid == os.getpid()
            if not is_exempt and any(f"{path}/".startswith(f"{root}/") for path in paths):
                users.append(f"{facts['name']} (pid {process.pid})")
        if not users or time.monotonic() >= deadline:
            return [Blocker("in-use", f"it is in use by {format_list(users)}")] if users else []
        time.sleep(0.1)


def _has_local_work(folder: Path, repo: Repository) -> bool:
    """Whether a nested checkout has local work. An installer's clean clone has none. Submodules are checked apart."""
    dot_git = folder / ".git"
    if dot_git.is_dir():
        if not (dot_git / "HEAD").exists():
            return False
        return bool(is_dirty(folder) or git_folder.unpushed_commits(dot_git) or (dot_git / "worktrees").exists())
    pointer = os.fsdecode(dot_git.read_bytes()).removesuffix("\n") if dot_git.is_file() else ""
    git_dir = (folder / pointer.removeprefix("gitdir: ")).resolve()
    return pointer.startswith("gitdir: ") and not git_dir.is_relative_to(repo.git_dir / "modules")

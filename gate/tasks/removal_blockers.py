"""The reasons for which a task's worktree is kept. `git worktree remove` knows of few of them, even unforced."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from checks.text import count, format_list
from gate.git import worktrees
from gate.git.history import commits_between
from gate.git.listings import is_dirty
from gate.git.repository import Repository
from gate.ledger.tasks import Task, open_tasks
from gate.tasks.contents import Contents, TreeStats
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
    "unreadable",
]

_MAX_PATHS = 50
_PATIENCE_SECONDS = 1.5


@dataclass
class Reason:
    kind: Kind
    message: str
    paths: list[str] = field(default_factory=list)


def about_paths(kind: Kind, what: str, paths: list[str]) -> list[Reason]:
    return [Reason(kind, f"{what}: {format_list(paths)}", paths[:_MAX_PATHS])] if paths else []


def in_commits(home: Workspace, place: TaskWorktree, task: Task, commits: Iterable[str]) -> Iterator[Reason]:
    """That these have not landed, or that other work is to land in them."""
    parent = find_parent(home, task.parent)
    for commit in dict.fromkeys(commits):
        if (landed := has_landed(home, place.origin, commit, parent)) == "unknown":
            message = f"{task.parent} has other edits to the lines that it changed, so it may not have landed"
            yield Reason("unmerged-commits", message)
        elif landed == "no":
            base = base_of_unlanded(home, place.origin, commit, parent, parent.tips[0]) if parent.tips else None
            ahead = len(commits_between(home.repo, base, commit)) if base else 0
            what = f"the content of {count(ahead, 'commit')}" if ahead else "its content"
            yield Reason("unmerged-commits", f"{task.parent} lacks {what}, up to {commit[:8]}")
        elif start := task_start(home, place.origin, commit):
            orphans = worktrees.on_no_other_branch(home.repo.common_dir, start, task.branch)
            if orphans and has_landed(home, None, start, parent) != "yes":
                message = (
                    f"it started from {count(len(orphans), 'commit')} that no other branch has now, up to {start[:8]};"
                    f" put a branch there, or let go with `foremerge sync {task.name}`"
                )
                yield Reason("stray-commits", message)
    if children := [each.name for each in open_tasks(home.ledger) if each.parent == task.branch]:
        yield Reason("parent-of-task", f"other tasks are bound for its branch: {format_list(children)}")


def in_git_folder(place: TaskWorktree, task: Task) -> Iterator[Reason]:
    """What would go with Git's entry for the worktree, even where the folder is gone already."""
    git_dir, lock = place.git_dir, place.worktree.locked
    if lock is not None:
        yield Reason("locked", f"it is locked{lock and f' ({lock})'}")
    if operation := worktrees.operation_in_progress(git_dir):
        yield Reason("operation-under-way", f"a {operation} is under way")
    if stray := [commit[:8] for commit in worktrees.stray_commits(git_dir)]:
        yield Reason("stray-commits", f"{count(len(stray), 'commit')} made here on no branch: {format_list(stray)}")
    if stashes := worktrees.stashes_on(git_dir, task.branch):
        yield Reason("stash", f"work on its branch is stashed: {format_list(stashes)}")
    modules = [each for each in worktrees.submodule_git_dirs(git_dir) if worktrees.unpushed_commits(each)]
    names = [str(each.relative_to(git_dir / "modules")) for each in modules]
    yield from about_paths("submodule-commits", "a submodule has commits that were never pushed", names)
    if place.is_gone:
        yield from about_paths("uncommitted-changes", "staged, but not committed", worktrees.staged_paths(git_dir))


def in_folder(workspace: Workspace, task: Task, stat_tree: TreeStats, *, unused: bool) -> Iterator[Reason]:
    """In an `unused` worktree, whatever Git ignores was put there by a setup, perhaps one that did not finish."""
    contents, root = Contents(workspace, task), workspace.repo.root
    yield from about_paths("uncommitted-changes", "not committed", contents.uncommitted())
    if not unused:
        yield from about_paths("ignored-files", "ignored by Git, and found nowhere else", contents.irreplaceable())
    # One can lie deep inside a dependency or a cache, where nothing else looks.
    nested = {path.rstrip("/").removesuffix("/.git") for path in stat_tree if path.endswith(("/.git", "/.git/"))}
    at_risk = {path for path in nested if _holds_work(root / path, workspace.repo)}
    at_risk |= {str(other.relative_to(root)) for other in contents.checkout.others if other.is_relative_to(root)}
    yield from about_paths("nested-repository", "another checkout lies inside it", sorted(at_risk))
    device = root.stat().st_dev
    mounts = [path for path, mark in stat_tree.items() if path.endswith("/") and mark != device]
    yield from about_paths("in-use", "another file system is mounted inside it", mounts[:1])


def in_processes(root: Path, *, but_ours: bool, patient: bool = False) -> list[Reason]:
    """An agent's helpers take a moment to follow it out, and `patient` allows them that."""
    deadline = time.monotonic() + _PATIENCE_SECONDS * patient
    while (users := _users(root, os.getpid() if but_ours else None)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return [Reason("in-use", f"it is in use by {format_list(users)}")] if users else []


def _users(root: Path, spared: int | None) -> list[str]:
    """The processes that stand in the folder, run from it or have a file in it open."""
    import psutil

    users = ["this foremerge, which is installed there"] if Path(sys.prefix).resolve().is_relative_to(root) else []
    for process in psutil.process_iter(["name", "cwd", "exe", "open_files"]):
        facts = process.info
        paths = [facts["cwd"], facts["exe"], *(file.path for file in facts["open_files"] or ())]
        if process.pid != spared and any(f"{path}/".startswith(f"{root}/") for path in paths):
            users.append(f"{facts['name']} (pid {process.pid})")
    return users


def _holds_work(folder: Path, repo: Repository) -> bool:
    """A clean clone with nothing unpushed, as installers make, does not. Submodules are seen to elsewhere."""
    dot_git = folder / ".git"
    if dot_git.is_dir():
        if not (dot_git / "HEAD").exists():
            return False
        return bool(is_dirty(folder) or worktrees.unpushed_commits(dot_git) or (dot_git / "worktrees").exists())
    pointer = os.fsdecode(dot_git.read_bytes()).removesuffix("\n") if dot_git.is_file() else ""
    git_dir = (folder / pointer.removeprefix("gitdir: ")).resolve()
    return pointer.startswith("gitdir: ") and not git_dir.is_relative_to(repo.git_dir / "modules")

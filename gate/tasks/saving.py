"""Saves what would be lost with a task's worktree: as a commit, or as copies in the gate's folder."""

import itertools
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from checks.files.checkout import parent_folders
from checks.setups import Setups
from checks.text import one_line
from gate.git import git_folder
from gate.git.commits import write_scratch_commit
from gate.git.refs import update_ref
from gate.git.snapshots.working_files import read_file
from gate.git.tree_edits import write_blob, write_edited_tree
from gate.git.trees import Entry, parse_raw_diff
from gate.ledger.tasks import Task
from gate.tasks.contents import LOCAL_SETTINGS, Contents
from gate.tasks.worktrees import TaskWorktree
from gate.workspace import Workspace

_MAX_SUBJECT_LENGTH = 200


def saved_folder(workspace: Workspace, task: Task) -> Path:
    return workspace.folder / "saved" / f"{task.name}-{task.id}"


def save_aside(inside: Workspace, task: Task, *, unused: bool) -> None:
    """Copy the files that keep no worktree and may still be somebody's work, such as a patched library file.

    No ignored file keeps an `unused` worktree. There, only what an interrupted setup was making is not copied.
    """
    contents = Contents(inside, task)
    paths = contents.unproven()
    if unused:
        records = Setups(contents.checkout).records
        half_made = {path for path, record in records.items() if record.status == "unfinished"}
        paths += contents.irreplaceable()
        paths = [path for path in paths if half_made.isdisjoint(parent_folders(path.rstrip("/")))]
    _copy(inside, task, paths)
    if any(os.path.lexists(inside.repo.root / path) for path in LOCAL_SETTINGS):
        _copy(inside, task, LOCAL_SETTINGS.intersection([*contents.irreplaceable(), *contents.uncommitted()]))


def save_everything(primary: Workspace, tree: TaskWorktree, task: Task) -> str:
    """Put the task's commits, then its staged files, then its other uncommitted files on a new ref, and return it.

    Ignored files, which may contain secrets, and what a commit cannot contain are copied to `saved_folder`.
    """
    repo = primary.repo
    tips = [tree.worktree.commit, repo.branch_tip(task.branch), *git_folder.worktree_only_commits(tree.git_dir)]
    top, *others = [tip for tip in tips if tip and repo.resolve(tip)] or [task.start]
    subject = _subject(primary, task, top)
    for other in others:
        if not repo.is_ancestor(other, top):
            same_tree = repo.resolve(top, "tree") or ""
            top = write_scratch_commit(
                repo, same_tree, [top, other], f"{subject}\n\nOther commits of the task {task.name}"
            )
    staged = {change.path: change.new for change in parse_raw_diff(git_folder.staged_diff(tree.git_dir))}
    on_disk = {} if tree.is_gone else _save_files(tree.enter(primary), task)
    for edits, kind in ((staged, "Staged"), (on_disk, "Uncommitted")):
        if edits and (edited := write_edited_tree(repo, top, edits)) != repo.resolve(top, "tree"):
            top = write_scratch_commit(repo, edited, [top], f"{subject}\n\n{kind} files of the task {task.name}")
    names = itertools.chain([task.name], (f"{task.name}-{number}" for number in itertools.count(2)))
    refs = (f"refs/foremerge/dropped/{name}" for name in names)
    ref = next(ref for ref in refs if repo.resolve(ref) in (None, top))
    update_ref(repo, ref, top)
    return ref


def _subject(primary: Workspace, task: Task, tip: str) -> str:
    """Return a subject that describes the task's work. Recovered work lands under the subject of its last commit."""
    if prompt := (task.prompt or "").strip():
        return one_line(prompt.partition("\n")[0])[:_MAX_SUBJECT_LENGTH]
    own = primary.repo.subjects(task.start, tip, 1) if primary.repo.resolve(task.start) else []
    return next(iter(own), task.name)


def _save_files(inside: Workspace, task: Task) -> dict[str, Entry | None]:
    """Store the uncommitted files as blobs, and return their entries. Copy the rest."""
    repo, contents = inside.repo, Contents(inside, task)
    submodules = tuple(f"{path}/" for path in contents.snapshot.submodules)
    entries: dict[str, Entry | None] = {}
    to_copy = [*contents.irreplaceable(), *contents.unproven()]
    for path in contents.uncommitted():
        file = repo.root / path
        if path.startswith(submodules) or (file.is_dir() and not file.is_symlink()):
            to_copy.append(path)
        elif state := read_file(repo, path):
            content = os.fsencode(os.readlink(file)) if file.is_symlink() else file.read_bytes()
            entries[path] = Entry(state.entry.mode, write_blob(repo, content))
        else:
            entries[path] = None
    _copy(inside, task, to_copy)
    return entries


def _copy(inside: Workspace, task: Task, paths: Iterable[str]) -> None:
    """Copy files, links and whole folders to `saved_folder`. Sockets and pipes have no content to save."""
    folder = saved_folder(inside, task)
    for path in paths:
        source, target = inside.repo.root / path, folder / path
        if source.is_symlink() or source.is_file():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            shutil.copy2(source, target, follow_symlinks=False)
        elif source.is_dir():
            _copy(inside, task, (os.path.join(path, name) for name in os.listdir(source)))

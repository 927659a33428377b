"""Reads a worktree's Git folder: operations in progress, reflogs and commits. It needs no working files."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from gate.git.command import Git
from gate.git.repository import Repository

# Each operation's marker in the Git folder, with its name and the files that list the branches it will move.
_OPERATIONS = {
    "rebase-merge": ("rebase", ["rebase-merge/head-name", "rebase-merge/update-refs"]),
    "rebase-apply": ("rebase or `git am`", ["rebase-apply/head-name"]),
    "MERGE_HEAD": ("merge", []),
    "CHERRY_PICK_HEAD": ("cherry-pick", []),
    "REVERT_HEAD": ("revert", []),
    "sequencer": ("cherry-pick or revert", []),
    "BISECT_START": ("bisection", ["BISECT_START"]),
}
_REF_MARKERS = ("CHERRY_PICK_HEAD", "REVERT_HEAD")  # MERGE_HEAD is a file even with a reftable
# Reflog actions that create work. A rebase only rewrites commits, and a checkout or reset only moves HEAD.
_MAKES_A_COMMIT = ("commit", "cherry-pick", "revert", "am:")
_REPLAYS = re.compile(r"(rebase|pull)[^(]*\((pick|reword|edit|squash|fixup|continue)\)")
_MOVES_ONLY = re.compile(r"(?i)branch: |reset: |.*: fast-forward$")
_REMOVED = "refs/foremerge/removed"


def git_dirs(repo: Repository) -> dict[Path, Path]:
    """Map each linked worktree's root to its Git folder."""
    found = {}
    for pointer in repo.common_dir.glob("worktrees/*/gitdir"):
        with contextlib.suppress(FileNotFoundError):  # it is being removed
            dot_git = pointer.parent / os.fsdecode(pointer.read_bytes()).removesuffix("\n")
            found[Path(os.path.realpath(dot_git.parent))] = pointer.parent
    return found


def uses_reftable(git_dir: Path) -> bool:
    """Whether refs and reflogs are in a reftable, which only Git can read, and not in files."""
    return (git_dir / "reftable").is_dir()


def operation_in_progress(git_dir: Path) -> str | None:
    for marker, (name, _) in _OPERATIONS.items():
        if marker in _REF_MARKERS and uses_reftable(git_dir):
            if _git(git_dir, "show-ref", "--exists", marker, ok=(0, 2)).wait() == 0:
                return name
        elif (git_dir / marker).exists():
            return name
    return None


def head_history(git_dir: Path) -> list[str]:
    """Return the commits in HEAD's reflog, oldest first."""
    return [commit for commit, _ in reflog_of(git_dir, "HEAD")]


def reflog_of(git_dir: Path, ref: str) -> list[tuple[str, str]]:
    """Return each commit that `ref` has pointed to, with the action that moved it there, oldest first."""
    return _reflog(git_dir, ref)[::-1]


def head_position(git_dir: Path) -> str:
    """Return text that names HEAD's commit and branch."""
    return _git(git_dir, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--", ok=(0, 128)).text()


def operation_on_branch(repo: Repository, branch: str) -> str | None:
    """Return any worktree's operation on `branch`. Git lists that worktree as detached, but `--abort` resets it."""
    for git_dir in (repo.common_dir, *repo.common_dir.glob("worktrees/*")):
        for name, files in _OPERATIONS.values():
            for file in files:
                with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                    if {branch, f"refs/heads/{branch}"} & set(os.fsdecode((git_dir / file).read_bytes()).split("\n")):
                        return name
    return None


def staged_paths(git_dir: Path) -> list[str]:
    """Return the staged paths. Their content may be neither in HEAD nor on disk."""
    return staged_diff(git_dir)[1::2]


def staged_diff(git_dir: Path) -> list[str]:
    """Return the fields of the raw diff from HEAD to the index."""
    if not (git_dir / "index").exists():
        return []
    return _git(git_dir, "diff-index", "--cached", "-z", "--raw", "--no-renames", "HEAD", "--").fields()


def stashes_on(git_dir: Path, branch: str) -> list[str]:
    listing = _git(git_dir, "log", "-g", "--ignore-missing", "--format=%gd %gs", "refs/stash", "--").text()
    entries = (line.partition(" ") for line in listing.splitlines())
    return [name for name, _, subject in entries if subject.startswith((f"WIP on {branch}:", f"On {branch}:"))]


def commits_made(git_dir: Path, *refs: str) -> list[str]:
    """Return the commits that were created here, according to the reflogs of `refs`."""
    return [commit for commit, subject in _reflog(git_dir, *refs) if subject.startswith(_MAKES_A_COMMIT)]


def commits_written(git_dir: Path) -> list[str]:
    """Return the commits that were created on HEAD, including the copies that a rebase made."""
    steps = _reflog(git_dir, "HEAD")
    return [commit for commit, subject in steps if subject.startswith(_MAKES_A_COMMIT) or _REPLAYS.match(subject)]


def commits_made_on(repo: Repository, branch: str) -> set[str]:
    """Return the commits that were created on a branch, according to its reflog."""
    return {commit for commit, action in _reflog(repo.git_dir, f"refs/heads/{branch}") if not _MOVES_ONLY.match(action)}


def was_on_branch(repo: Repository, branch: str, commit: str) -> bool:
    """Whether the branch has ever contained the commit, according to its reflog."""
    earlier = [f"^{each}" for each, _ in _reflog(repo.git_dir, f"refs/heads/{branch}")]
    return not _beyond(repo.git_dir, [commit, *earlier])


def on_no_other_branch(git_dir: Path, commit: str, branch: str) -> list[str]:
    """Return `commit` and its ancestors, without those in a tag, a remote branch or a branch other than `branch`."""
    return _beyond(git_dir, [commit], f"--exclude={branch}", "--branches", "--tags", "--remotes")


def worktree_only_commits(git_dir: Path) -> list[str]:
    """Return the commits that only this worktree can reach, through a detached HEAD or its private refs."""
    private = _git(git_dir, "for-each-ref", "--format=%(objectname)", "refs/worktree").text().split()
    made = commits_made(git_dir, "HEAD")
    amended = [commit for commit, _ in _reflog(git_dir, "--branches")] if made else []
    return _unreachable(git_dir, ["HEAD", *private, *made], *amended)


def unpushed_commits(git_dir: Path) -> list[str]:
    """Return the commits made in a repository, such as a submodule, that no remote is known to have."""
    tips = _git(git_dir, "for-each-ref", "--format=%(objectname)", "refs/heads", "refs/stash").text().split()
    # With a reflog, a commit that was only checked out is not local work, even if no remote branch contains it.
    has_reflog = _git(git_dir, "reflog", "exists", "HEAD", ok=(0, 1)).wait() == 0
    tips += commits_made(git_dir, "--all") if has_reflog else ["HEAD"]
    return _beyond(git_dir, tips, "--remotes")


def submodule_git_dirs(git_dir: Path) -> Iterator[Path]:
    """Yield the Git folder of each submodule at any depth, even if it is no longer checked out."""
    for folder, names, files in os.walk(git_dir / "modules"):
        if "HEAD" in files and "objects" in names:
            names[:] = ["modules"] if "modules" in names else []
            yield Path(folder)


def preserve_reflogs(git_dir: Path, branch: str) -> None:
    """Save the commits that only the worktree's and the branch's reflogs reach in a reflog that outlives them."""
    visited = [commit for commit, _ in _reflog(git_dir, "HEAD", f"refs/heads/{branch}")]
    lost = _unreachable(git_dir, ["HEAD", f"refs/heads/{branch}", *visited], without=branch)
    for tip in reversed(_git(git_dir, "merge-base", "--independent", *lost).text().split() if lost else []):
        _git(git_dir, "update-ref", "--create-reflog", "-m", branch, _REMOVED, tip).wait()


def _reflog(git_dir: Path, *refs: str) -> list[tuple[str, str]]:
    walk = ("log", "-g", "--ignore-missing", "--no-show-signature", "--format=%H %gs", *refs, "--")
    lines = _git(git_dir, *walk).text().split("\n")
    return [(commit, subject) for commit, _, subject in (line.partition(" ") for line in lines if line)]


def _unreachable(git_dir: Path, tips: list[str], *known: str, without: str | None = None) -> list[str]:
    skipped = ["refs/worktree/*", "refs/bisect/*", _REMOVED, *([f"refs/heads/{without}"] if without else [])]
    refs = [*(f"--exclude={pattern}" for pattern in skipped), "--glob=refs/*"]
    return _beyond(git_dir, [*tips, *(f"^{commit}" for commit in known)], *refs)


def _beyond(git_dir: Path, revisions: list[str], *refs: str) -> list[str]:
    request = os.fsencode("".join(f"{revision}\n" for revision in dict.fromkeys(revisions)))
    return _git(git_dir, "rev-list", "--ignore-missing", "--stdin", "--not", *refs, stdin=request).text().split()


def _git(git_dir: Path, *args: str, stdin: bytes | None = None, ok: tuple[int, ...] = (0,)) -> Git:
    # A submodule's core.worktree may name a folder that is gone.
    return Git(git_dir, *args, stdin=stdin, ok=ok, env={"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(git_dir)})

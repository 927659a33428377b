"""What a worktree keeps in its own Git folder, all of which goes when the worktree is removed.

These questions are put to the Git folder alone, so they are answered even where the working files are gone.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from gate.git.command import Git
from gate.git.repository import Repository

_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase or `git am`",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "BISECT_START": "bisection",
}
# A rebase only rewrites commits, and a checkout or a reset only visits them.
_MAKES_A_COMMIT = ("commit", "cherry-pick", "revert", "am:")
_REPLAYS = re.compile(r"(rebase|pull)[^(]*\((pick|reword|edit|squash|fixup|continue)\)")
_MOVES_ONLY = re.compile(r"(?i)branch: |reset: |.*: fast-forward$")
_REMOVED = "refs/foremerge/removed"


def git_dirs(repo: Repository) -> dict[Path, Path]:
    """Each linked worktree's root, with its Git folder."""
    found = {}
    for pointer in repo.common_dir.glob("worktrees/*/gitdir"):
        try:
            dot_git = pointer.parent / os.fsdecode(pointer.read_bytes()).removesuffix("\n")
        except FileNotFoundError:  # it is being removed
            continue
        found[Path(os.path.realpath(dot_git.parent))] = pointer.parent
    return found


def operation_in_progress(git_dir: Path) -> str | None:
    return next((name for marker, name in _OPERATIONS.items() if (git_dir / marker).exists()), None)


def staged_paths(git_dir: Path) -> list[str]:
    """The index can hold content that is neither in HEAD nor on disk."""
    if not (git_dir / "index").exists():
        return []
    return _ask(git_dir, "diff-index", "--cached", "-z", "--name-only", "HEAD", "--").fields()


def stashes_on(git_dir: Path, branch: str) -> list[str]:
    listing = _ask(git_dir, "log", "-g", "--ignore-missing", "--format=%gd %gs", "refs/stash", "--").text()
    entries = (line.partition(" ") for line in listing.splitlines())
    return [name for name, _, subject in entries if subject.startswith((f"WIP on {branch}:", f"On {branch}:"))]


def commits_made(git_dir: Path, *refs: str) -> list[str]:
    """The commits that the reflogs of `refs` say were made here."""
    return [commit for commit, subject in _reflog(git_dir, *refs) if subject.startswith(_MAKES_A_COMMIT)]


def commits_written(git_dir: Path) -> list[str]:
    """As `commits_made` for HEAD, with the copies that a rebase made of them."""
    steps = _reflog(git_dir, "HEAD")
    return [commit for commit, subject in steps if subject.startswith(_MAKES_A_COMMIT) or _REPLAYS.match(subject)]


def commits_made_on(repo: Repository, branch: str) -> set[str]:
    """Return the commits that were created on a branch, according to its reflog."""
    return {commit for commit, action in _reflog(repo.git_dir, f"refs/heads/{branch}") if not _MOVES_ONLY.match(action)}


def on_no_other_branch(git_dir: Path, commit: str, branch: str) -> list[str]:
    """What `commit` leads to, and no tag or branch but `branch` does, here or as last fetched."""
    return _beyond(git_dir, [commit], f"--exclude={branch}", "--branches", "--tags", "--remotes")


def stray_commits(git_dir: Path) -> list[str]:
    """Work that only this worktree leads to: made on a detached HEAD, or held by one of its private refs."""
    private = _ask(git_dir, "for-each-ref", "--format=%(objectname)", "refs/worktree").text().split()
    made = commits_made(git_dir, "HEAD")
    amended = [commit for commit, _ in _reflog(git_dir, "--branches")] if made else []
    return _unreachable(git_dir, ["HEAD", *private, *made], *amended)


def unpushed_commits(git_dir: Path) -> list[str]:
    """Of a whole repository, such as a submodule: the commits made in it that no remote is known to have."""
    tips = _ask(git_dir, "for-each-ref", "--format=%(objectname)", "refs/heads", "refs/stash").text().split()
    # With a reflog, a HEAD that was only checked out is no work, even where no remote branch leads to it.
    tips += commits_made(git_dir, "--all") if (git_dir / "logs").exists() else ["HEAD"]
    return _beyond(git_dir, tips, "--remotes")


def submodule_git_dirs(git_dir: Path) -> Iterator[Path]:
    """At any depth, and whether or not the submodule is still checked out."""
    for folder, names, files in os.walk(git_dir / "modules"):
        if "HEAD" in files and "objects" in names:
            names[:] = ["modules"] if "modules" in names else []
            yield Path(folder)


def preserve_reflogs(git_dir: Path, branch: str) -> None:
    """Move what only the worktree's and the branch's reflogs remember to a reflog that outlives them."""
    visited = [commit for commit, _ in _reflog(git_dir, "HEAD", f"refs/heads/{branch}")]
    lost = _unreachable(git_dir, ["HEAD", f"refs/heads/{branch}", *visited], without=branch)
    for tip in reversed(_ask(git_dir, "merge-base", "--independent", *lost).text().split() if lost else []):
        _ask(git_dir, "update-ref", "--create-reflog", "-m", branch, _REMOVED, tip).wait()


def _reflog(git_dir: Path, *refs: str) -> list[tuple[str, str]]:
    walk = ("log", "-g", "--ignore-missing", "--no-show-signature", "--format=%H %gs", *refs, "--")
    lines = _ask(git_dir, *walk).text().split("\n")
    return [(commit, subject) for commit, _, subject in (line.partition(" ") for line in lines if line)]


def _unreachable(git_dir: Path, tips: list[str], *known: str, without: str | None = None) -> list[str]:
    skipped = ["refs/worktree/*", "refs/bisect/*", _REMOVED, *([f"refs/heads/{without}"] if without else [])]
    refs = [*(f"--exclude={pattern}" for pattern in skipped), "--glob=refs/*"]
    return _beyond(git_dir, [*tips, *(f"^{commit}" for commit in known)], *refs)


def _beyond(git_dir: Path, revisions: list[str], *refs: str) -> list[str]:
    request = os.fsencode("".join(f"{revision}\n" for revision in dict.fromkeys(revisions)))
    return _ask(git_dir, "rev-list", "--ignore-missing", "--stdin", "--not", *refs, stdin=request).text().split()


def _ask(git_dir: Path, *args: str, stdin: bytes | None = None) -> Git:
    # A submodule's core.worktree may name a folder that is gone.
    return Git(git_dir, *args, stdin=stdin, env={"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(git_dir)})

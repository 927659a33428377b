"""Finds a repository's folders, and reads its HEAD, commits and worktrees."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, Self

from checks.cache import Cache
from checks.errors import GateError
from checks.files.memo import read_start
from gate.git.command import ANY_EXIT, Git

GATE_FOLDER = "foremerge-gate"
CLEAN_CHECKOUT_LOCK = "foremerge-gate's clean checkout"
"""The lock reason that identifies the gate's own checkouts in `git worktree list`."""
_PLAIN_REF = r"(?!.*\.lock(?:/|$))[\w-]+(?:[./][\w-]+)*"


class Head(NamedTuple):
    commit: str
    tree: str
    branch: str | None


_last_heads: dict[Path, Head] = {}


class Worktree(NamedTuple):
    path: Path
    commit: str | None
    branch: str | None
    bare: bool
    locked: str | None
    """The lock's reason, which may be empty. None if it is not locked."""
    is_primary: bool


_fixed_listing: ContextVar[tuple[Path, list[Worktree]] | None] = ContextVar("worktrees", default=None)


class Repository(NamedTuple):
    root: Path
    """The worktree's top folder, or the Git folder if `bare`."""
    git_dir: Path
    common_dir: Path
    hash_name: str
    bare: bool = False

    @classmethod
    def discover(cls, cwd: Path) -> Self:
        def ask(*questions: str) -> Git:
            return Git(cwd, "rev-parse", "--path-format=absolute", *questions, ok=ANY_EXIT)

        questions = ("--show-object-format", "--git-dir", "--git-common-dir", "--show-toplevel")
        reply = ask(*questions)
        if reply.wait() and "must be run in a work tree" not in reply.stderr():
            if "not a git repository" in reply.stderr():
                raise GateError("NOT_A_REPOSITORY", f"{cwd} is not in a Git repository", "Pass --cwd with one.")
            raise GateError("GIT_ERROR", reply.stderr().removeprefix("fatal: "))
        answers = reply.text().split("\n")
        if answers[0].startswith("--"):
            raise GateError("GIT_ERROR", "This Git is too old", "Install Git 2.38 or newer.")
        bare = bool(reply.wait())
        if len(answers) > len(questions) - bare:  # a path contains a newline
            answers = [ask(question).text() for question in questions[: len(questions) - bare]]
        hash_name, git_dir, common_dir, *top = answers
        return cls(Path(git_dir if bare else top[0]), Path(git_dir), Path(common_dir), hash_name, bare)

    @property
    def state(self) -> Cache:
        """Per-worktree storage. It is in the worktree's Git folder, so it is removed with the worktree."""
        return state_in(self.git_dir)

    def require_worktree(self) -> None:
        if self.bare:
            raise GateError("NOT_A_REPOSITORY", f"{self.root} has no working files", "Run this in a worktree.")

    def head(self) -> Head:
        """Return HEAD. The last answer is reused while the HEAD and branch files still match it."""
        if (known := _last_heads.get(self.git_dir)) and self._files_show(known):
            return known
        reply = Git(self.root, "rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD", "--", ok=(0, 128))
        if reply.wait():
            if self.resolve("HEAD", kind="object"):
                raise GateError("GIT_ERROR", f"HEAD cannot be read: {reply.stderr()}", "Run `git fsck`.")
            raise GateError("NO_COMMITS", "This branch has no commits yet", "Commit something first.")
        commit, tree, ref = reply.text().split("\n")[:3]
        branch = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None
        _last_heads[self.git_dir] = Head(commit, tree, branch)
        return _last_heads[self.git_dir]

    def is_at(self, head: Head) -> bool:
        """Whether HEAD's commit is still that of `head`."""
        return self._files_show(head) or self.resolve("HEAD") == head.commit

    def _files_show(self, head: Head) -> bool:
        """Whether HEAD's file, and that of its branch, name `head`. If not, only Git can tell where HEAD is."""
        ref, line = f"refs/heads/{head.branch}", os.fsdecode(read_start(self.git_dir / "HEAD"))
        if head.branch is None:
            return line == f"{head.commit}\n"
        return line == f"ref: {ref}\n" and self._loose_ref(ref) == head.commit

    def resolve(self, revision: str, kind: str = "commit") -> str | None:
        spec = f"{revision}^{{{kind}}}"
        return Git(self.root, "rev-parse", "-q", "--verify", "--end-of-options", spec, ok=(0, 1)).text() or None

    def merge_base(self, one: str, other: str) -> str | None:
        return one if one == other else Git(self.root, "merge-base", one, other, ok=(0, 1)).text() or None

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        """Whether `descendant` is or descends from `ancestor`. False if either commit has been pruned."""
        if ancestor == descendant:
            return True
        return Git(self.root, "merge-base", "--is-ancestor", ancestor, descendant, ok=(0, 1, 128)).wait() == 0

    def branch_tip(self, branch: str) -> str | None:
        return self.ref_tip(f"refs/heads/{branch}")

    def ref_tip(self, ref: str) -> str | None:
        """Return the commit of a branch or remote-tracking branch, given in full. A loose ref needs no process."""
        return self._loose_ref(ref) or self.resolve(ref)

    def _loose_ref(self, ref: str) -> str | None:
        """Return None if the ref is packed, symbolic, in a reftable, or has a name that Git might refuse."""
        content = read_start(self.common_dir / ref, 100) if re.fullmatch(_PLAIN_REF, ref) else b""
        return content[:-1].decode() if re.fullmatch(rb"[0-9a-f]{40,64}\n", content) else None

    def checkout_of(self, branch: str) -> Path | None:
        """Return the folder of the worktree that is on `branch`, if there is one."""
        return next((each.path for each in self.worktrees() if each.branch == branch and each.path.is_dir()), None)

    def current_branch(self) -> str | None:
        """Return the checked-out branch. Unlike `head`, this works before the first commit."""
        return Git(self.root, "branch", "--show-current").text() or None

    def user_worktrees(self) -> list[Worktree]:
        """Return the worktrees without the bare repository's entry and the gate's clean checkouts."""
        return [each for each in self.worktrees() if not each.bare and each.locked != CLEAN_CHECKOUT_LOCK]

    def is_shallow(self) -> bool:
        return Git(self.root, "rev-parse", "--is-shallow-repository").text() == "true"

    def subjects(self, base: str | None, commit: str, limit: int) -> list[str]:
        """Return the subjects of the newest commits in `base..commit`."""
        span = f"{base}..{commit}" if base else commit
        listing = Git(self.root, "rev-list", "--no-commit-header", "--format=%s", f"--max-count={limit}", span, "--")
        return listing.output().decode(errors="replace").splitlines()

    @contextmanager
    def listing_worktrees_once(self) -> Iterator[None]:
        """Make `worktrees` reuse one listing on this thread, for a report that visits them all and changes none."""
        token = _fixed_listing.set((self.common_dir, self.worktrees()))
        try:
            yield
        finally:
            _fixed_listing.reset(token)

    def worktrees(self) -> list[Worktree]:
        """Return all worktrees, even those whose folder is gone. The primary checkout or bare repository is first."""
        if (fixed := _fixed_listing.get()) and fixed[0] == self.common_dir:
            return fixed[1]
        found: list[Worktree] = []
        command = ("worktree", "list", "--porcelain", "-z")
        try:
            listing = Git(self.root, *command).text()
        except GateError:  # Git dies on an entry that another Git is just writing or deleting
            time.sleep(0.2)
            listing = Git(self.root, *command).text()
        for record in listing.split("\0\0")[:-1]:
            fields = {name: value for name, _, value in (line.partition(" ") for line in record.split("\0"))}
            branch = fields.get("branch", "").removeprefix("refs/heads/") or None
            path = Path(os.path.realpath(fields["worktree"]))
            found.append(Worktree(path, fields.get("HEAD"), branch, "bare" in fields, fields.get("locked"), not found))
        if self.git_dir == self.common_dir and not self.bare:
            # In a submodule, or with --separate-git-dir, Git lists its own folder in place of the checkout.
            found[0] = found[0]._replace(path=self.root)
        return found


def state_in(git_dir: Path) -> Cache:
    return Cache(git_dir / GATE_FOLDER / "worktree", "1")

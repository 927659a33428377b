"""The context of every operation: its folder, its repository, and the ledger, which is opened on first use."""

import os
import time
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Self

import gate
from checks.cache import Cache, remove_older
from checks.errors import GateError
from checks.files.checkout import Checkout
from checks.locks import locked
from gate.git.repository import GATE_FOLDER, Repository
from gate.git.snapshots.listings import describe
from gate.git.trunk import Trunk, find_trunk
from gate.ledger.store import Ledger
from gate.progress import Progress
from gate.settings.load import Settings, load_settings


class Workspace:
    """Caches what it looks up, so use it for one operation on one thread."""

    def __init__(self, cwd: Path, database: Path | None = None, progress: Progress | None = None) -> None:
        if not os.path.isdir(cwd):
            raise GateError("INVALID_INPUT", f"{cwd} is not a folder")
        self.cwd = cwd.resolve()
        self.progress = progress or Progress()
        self.repo = _discover(self.cwd)
        self.folder = self.repo.common_dir / GATE_FOLDER
        self.locks = self.folder / "locks"
        self.database = Path(database or os.environ.get("FOREMERGE_DB") or self.folder / "ledger.sqlite3").absolute()
        # Two builds can share a version number, but not the time of their install.
        self.cache = Cache(self.folder / "cache", f"{gate.__version__} {os.stat(gate.__file__).st_mtime_ns}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.has_opened_ledger:
            self.ledger.close()

    @property
    def has_opened_ledger(self) -> bool:
        return "ledger" in vars(self)

    def at(self, cwd: Path) -> "Workspace":
        """Return a workspace for another worktree of this repository, with the same ledger and progress."""
        try:
            other = Workspace(cwd, self.database, self.progress)
            if other.repo.common_dir == self.repo.common_dir:
                other.ledger = self.ledger
                return other
        except GateError as error:
            if error.code != "NOT_A_REPOSITORY":
                raise
        raise GateError("FORBIDDEN", f"{cwd} is not a worktree of this repository")

    def for_another_thread(self) -> Self:
        """Return a copy that opens its own connection to the ledger."""
        other = object.__new__(type(self))
        vars(other).update({name: value for name, value in vars(self).items() if name != "ledger"})
        return other

    def with_trunk(self, trunk: Trunk) -> Self:
        """Return a copy that takes `trunk` for the trunk, and shares this workspace's ledger connection."""
        other = self.for_another_thread()
        other.ledger, other.trunk = self.ledger, trunk
        return other

    def forget_trunk(self) -> None:
        """Look the trunk up again on next use. Call it after the trunk was moved or fetched."""
        vars(self).pop("trunk", None)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.database)

    @cached_property
    def trunk(self) -> Trunk:
        return find_trunk(self.repo)

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.cache)

    def merge_base(self, commit: str, tip: str) -> str | None:
        """Return the cached merge base of two commits. Pass ids, never names."""
        return self.cache.remember(("merge base", commit, tip), lambda: self.repo.merge_base(commit, tip))

    def lock_common_dir(self, step: str = "worktree") -> AbstractContextManager[int]:
        """Serialize Git commands that add or remove a worktree or write the config, which fail if concurrent."""
        holder = "another worktree"
        return locked(self.locks / "shared-git-folder", lambda: self.progress.waiting(step, holder), holder=holder)

    def checkout(self, ignored: tuple[str, ...] | None = None, paths_index: Path | None = None) -> Checkout:
        checkout = describe(self.repo, self.cache, ignored, paths_index)
        if self.cwd != self.repo.root and (owner := checkout.foreign_owner(self.cwd)):
            message = f"The worktree {owner} has lost its .git file, so Git answers for {self.repo.root} instead"
            raise GateError("GIT_ERROR", message, "Run `git worktree repair` in the primary checkout.")
        return checkout

    def new_log(self, name: str) -> Path:
        """Return a path in today's log folder. The first call of a day deletes expired logs and cache entries."""
        logs = self.database.parent / "logs" if self.database.parent == self.folder else Path(f"{self.database}.logs")
        today = logs / time.strftime("%Y-%m-%d", time.gmtime())
        if not today.exists():
            import shutil

            oldest = time.strftime("%Y-%m-%d", time.gmtime(time.time() - self.settings.log_days * 86400))
            logs.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            today.mkdir(mode=0o700, parents=True, exist_ok=True)
            for day in logs.glob("????-??-??"):
                if day.name < oldest:
                    shutil.rmtree(day, ignore_errors=True)
            remove_older(self.cache.folder, self.settings.log_days)
        return today / f"{name}.log"


_linked_worktrees: dict[Path, tuple[bytes, Repository]] = {}


def _discover(cwd: Path) -> Repository:
    """Find the repository. For servers, a linked worktree is cached while its `.git` file is unchanged."""
    try:
        link = (cwd / ".git").read_bytes()
    except OSError:
        return Repository.discover(cwd)
    known_link, repo = _linked_worktrees.get(cwd, (None, None))
    if repo is None or link != known_link or not repo.git_dir.exists():
        repo = Repository.discover(cwd)
        _linked_worktrees[cwd] = link, repo
    return repo

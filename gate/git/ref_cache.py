"""Caches what Git says about refs and worktrees until one of their files changes. Only reports may rely on it."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from checks.cache import Cache, digest
from checks.files.fingerprint import CLOCK_TICK_NS
from checks.files.memo import Reads
from gate.git.repository import Repository

T = TypeVar("T")

_VARIABLES = ("GIT_", "FOREMERGE_TRUNK", "GITHUB_BASE_REF", "CI_MERGE_REQUEST_")
_FILES_OF_A_WORKTREE = ("HEAD", "gitdir", "locked", "config.worktree", "reftable/tables.list")


class RefCache:
    def __init__(self, repo: Repository, cache: Cache) -> None:
        reads, common, settled = Reads(), repo.common_dir, time.time_ns() - CLOCK_TICK_NS
        user_config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git/config"
        for file in (Path.home() / ".gitconfig", user_config, common / "config", common / "packed-refs"):
            reads.watch(file)
        for git_dir in (common, *(f"{common}/worktrees/{name}" for name in reads.names(common / "worktrees"))):
            for name in _FILES_OF_A_WORKTREE:
                reads.watch(f"{git_dir}/{name}")
        # Git renames each new value of a ref into place, which changes the folder's stamp.
        for top in ("refs/heads", "refs/remotes"):
            for folder, _, _ in os.walk(common / top):
                reads.watch(folder)
        variables = sorted(each for each in os.environ.items() if each[0].startswith(_VARIABLES))
        self._cache, self._root, self._state = cache, str(repo.root), digest(reads.stamps, variables)
        # A file that changed within the clock's last tick could change again and keep its stamp.
        self._is_settled = all(each is None or each[0] < settled for each in reads.stamps.values())

    def remember(self, key: object, compute: Callable[[], T]) -> T:
        """Return the cached result of `compute`, which returns plain values."""
        key = "refs", self._root, key
        known: tuple[str, T] | None = self._cache.get(key)
        if known and known[0] == self._state:
            return known[1]
        value = compute()
        if self._is_settled:
            self._cache.put(key, (self._state, value))
        return value

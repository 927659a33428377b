"""Takes the first snapshot of several worktrees in parallel. Hashing every file needs processes, not threads."""

import contextlib
import signal

from checks.errors import GateError
from gate.git.repository import Repository
from gate.git.snapshots.snapshot import Snapshot
from gate.git.snapshots.stat_index import StatIndex

_WORTH_A_PROCESS_BYTES = 1 << 20  # total index size; about 12,000 files


def unproven(repos: list[Repository]) -> list[Repository]:
    """Return the worktrees that never had a snapshot, or none if they are too small to be worth more processes."""
    new = [repo for repo in repos if (repo.git_dir / "index").exists() and not StatIndex.load(repo)]
    size = sum((repo.git_dir / "index").stat().st_size for repo in new)
    return new if new[1:] and size > _WORTH_A_PROCESS_BYTES else []


def snapshot_in_parallel(repos: list[Repository], jobs: int) -> None:
    """Make the next snapshot of each worktree quick. Errors are ignored, since that snapshot reports them."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(min(jobs, len(repos)), spawn, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        list(pool.map(_snapshot, repos))


def _snapshot(repo: Repository) -> None:
    with contextlib.suppress(GateError, OSError):
        Snapshot(repo)

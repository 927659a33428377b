"""A worktree's first snapshot hashes every file, which threads cannot share out. Processes can."""

import contextlib
import signal

from checks.errors import GateError
from gate.git.repository import Repository
from gate.git.snapshot import Snapshot
from gate.git.stat_index import StatIndex

_WORTH_A_PROCESS_BYTES = 1 << 20  # of index, which is some 12,000 files


def unproven(repos: list[Repository]) -> list[Repository]:
    """Those that never had a snapshot, or none if they are too small to be worth more processes."""
    new = [repo for repo in repos if (repo.git_dir / "index").exists() and not StatIndex.load(repo)]
    size = sum((repo.git_dir / "index").stat().st_size for repo in new)
    return new if new[1:] and size > _WORTH_A_PROCESS_BYTES else []


def snapshot_in_parallel(repos: list[Repository], jobs: int) -> None:
    """So that the next snapshot of each is quick. It is that one which tells of any error."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    deaf = signal.SIGINT, signal.SIG_IGN
    with ProcessPoolExecutor(min(jobs, len(repos)), multiprocessing.get_context("spawn"), signal.signal, deaf) as pool:
        list(pool.map(_prove, repos))


def _prove(repo: Repository) -> None:
    with contextlib.suppress(GateError, OSError):
        Snapshot(repo)

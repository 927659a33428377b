"""Hands out the numbered places in the pool of clean checkouts, one run at a time each."""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from checks.cache import Cache
from checks.config.registry import Registry
from checks.errors import GateError
from checks.locks import POLL_SECONDS, try_lock
from gate.doctor.resources import tear_down_at
from gate.git.checkouts import have_same_files
from gate.verify.clean.pool_folder import checkouts_elsewhere, pool_folder, project_name, retire
from gate.workspace import Workspace

POOL_SIZE = 4


class _Use(NamedTuple):
    time: float
    commit: str
    inputs: list[str]
    """The files that the checkout's installs were made from."""


class Slot(NamedTuple):
    number: int
    root: Path


@contextlib.contextmanager
def free_slot(workspace: Workspace, commit: str, registry: Registry) -> Iterator[Slot]:
    """Lock the free slot that suits `commit` best. Its checkout may not exist yet."""
    pool = pool_folder(workspace)
    number, lock = _acquire(workspace, _best_first(workspace, commit))
    try:
        _retire_others(workspace, pool, number, registry)
        yield Slot(number, pool / str(number) / project_name(workspace.repo.common_dir))
    finally:
        os.close(lock)


def record_use(workspace: Workspace, slot: Slot, commit: str, inputs: Iterable[str]) -> None:
    _uses(workspace).put(slot.number, tuple(_Use(time.time(), commit, sorted(inputs))))


def _uses(workspace: Workspace) -> Cache:
    return Cache(workspace.folder / "pool", "1")


def _lock_file(workspace: Workspace, number: int) -> Path:
    return workspace.locks / ("clean-checkout" if number == 1 else f"clean-checkout-{number}")


def _best_first(workspace: Workspace, commit: str) -> list[int]:
    """Order the slots: those whose installs suit the commit, then the most recently used, then the unused."""
    numbers = range(1, POOL_SIZE + 1)
    uses = {number: _Use(*fields) for number in numbers if (fields := _uses(workspace).get(number))}

    def rank(number: int) -> tuple[bool, float]:
        use = uses[number]
        return len(uses) == 1 or have_same_files(workspace.repo, use.commit, commit, use.inputs), use.time

    return [*sorted(uses, key=rank, reverse=True), *(number for number in numbers if number not in uses)]


def _acquire(workspace: Workspace, numbers: list[int]) -> tuple[int, int]:
    began = time.monotonic()
    while True:
        for number in numbers:
            if (lock := try_lock(_lock_file(workspace, number))) is not None:
                return number, lock
        if time.monotonic() - began > (limit := workspace.settings.landing_wait_seconds):
            message = f"Other runs have used all {POOL_SIZE} clean checkouts for more than {limit:g}s"
            raise GateError("LOCK_TIMEOUT", message, "Resume or end any suspended run, and try again.")
        workspace.progress.waiting("clean checkout", f"one of the {POOL_SIZE} runs that use them")
        time.sleep(POLL_SECONDS)


def _retire_others(workspace: Workspace, pool: Path, own_number: int, registry: Registry) -> None:
    """Remove the idle clean checkouts that are outside the pool. One whose teardown fails stays."""
    for root, git_dir in checkouts_elsewhere(workspace, pool).items():
        number = next((each for each in range(1, POOL_SIZE + 1) if root.parent.name == str(each)), 1)
        with contextlib.ExitStack() as held:
            if number != own_number:
                if (lock := try_lock(_lock_file(workspace, number))) is None:
                    continue
                held.callback(os.close, lock)
            if tear_down_at(workspace, root, git_dir, registry):
                continue
            with contextlib.suppress(OSError), workspace.lock_common_dir("clean checkout"):
                retire(root, git_dir)

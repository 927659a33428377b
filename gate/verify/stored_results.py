"""Keeps each run's per-test results, and each check's last result on a tree, for comparing a change with its base.

Both are in the repository's cache: they can be large, and losing one only costs a run.
"""

import time
from typing import NamedTuple

from checks.cache import Cache
from checks.config.registry import Check
from checks.results.report import Report, TestResult
from gate.verify.verdicts import CheckStatus

MAX_AGE_SECONDS = 24 * 3600
_MAX_AGE_IF_NOT_RUN = 600  # the cause may be a failed download


class TreeResult(NamedTuple):
    status: CheckStatus
    log: str | None
    report: Report | None
    clean: bool
    """Whether it is from the clean checkout."""
    problem: str = ""
    """Why the check did not run."""


def save_report(cache: Cache, log: str, report: Report | None) -> None:
    """Store the report of the run that wrote `log`, or that it had none."""
    cache.put(("report", log), [([tuple(test) for test in report.tests], report.finished)] if report else [])


def load_report(cache: Cache, log: str | None) -> Report | None:
    """Return what `save_report` stored. Raise `KeyError` if it has expired."""
    stored = cache.get(("report", log))
    if stored is None:
        raise KeyError(log)
    return next((Report(list(map(TestResult._make, tests)), finished) for tests, finished in stored), None)


def save_result(cache: Cache, tree: str, check: Check, result: TreeResult) -> None:
    cache.put(_key(tree, check, result.clean), (result.status, result.log, result.problem, time.time()))


def load_result(cache: Cache, tree: str, check: Check, *, clean_only: bool = False) -> TreeResult | None:
    """Return a recent result from the clean checkout, or else a pass from any worktree.

    A failure in a worktree is not returned, because its cause may be that worktree's environment.
    """
    for clean in [True] if clean_only else [True, False]:
        if (stored := cache.get(_key(tree, check, clean))) is None:
            continue
        status, log, problem, at = stored
        max_age = _MAX_AGE_IF_NOT_RUN if problem else MAX_AGE_SECONDS
        if time.time() - at < max_age and (clean or status == "passed"):
            try:
                return TreeResult(status, log, None if problem else load_report(cache, log), clean, problem)
            except KeyError:
                continue
    return None


def _key(tree: str, check: Check, clean: bool) -> tuple[object, ...]:
    return "result", tree, tuple(check), clean

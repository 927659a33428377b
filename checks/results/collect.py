"""Applies every runner's adapter to a run of a check, and merges their reports."""

import os
from functools import cache
from importlib import import_module
from typing import cast

from checks.context import CheckContext
from checks.results import runners
from checks.results.report import Adapter, Launch, Report, TestResult
from checks.results.runners import junit


def prepare(launch: Launch) -> None:
    for adapter in _adapters():
        adapter.prepare(launch)


def read(launch: Launch) -> Report | None:
    """Return the results of every runner that the check started, or None if it started none."""
    by_adapter = {adapter: adapter.read(launch) for adapter in _adapters()}
    reports = [report for found in by_adapter.values() for report in found]
    if not reports:
        return None
    tests = [test for report in reports for test in report.tests]
    if launch.context.check.report:
        # The named report lists the tests, so that none counts twice. It cannot hide a failure that a runner saw.
        listed = by_adapter[junit][0].tests
        hidden = [] if _failures(listed) else _failures(tests)
        tests = listed + hidden
    return Report(tests, all(report.finished for report in reports))


def _failures(tests: list[TestResult]) -> list[TestResult]:
    return [test for test in tests if test.status == "failed"]


def starts_a_runner(context: CheckContext) -> bool:
    return any(adapter.is_started_by(context) for adapter in _adapters())


@cache
def _adapters() -> list[Adapter]:
    names = sorted(name[:-3] for name in os.listdir(runners.__path__[0]) if name.endswith(".py") and name[0] != "_")
    return [cast(Adapter, import_module(f"{runners.__name__}.{name}")) for name in names]

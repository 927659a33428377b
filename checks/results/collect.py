"""Applies every runner's adapter to a run of a check, and merges their reports."""

import os
from functools import cache
from importlib import import_module
from typing import cast

from checks.context import CheckContext
from checks.results import runners
from checks.results.report import Adapter, Launch, Report


def prepare(launch: Launch) -> None:
    for adapter in _adapters():
        adapter.prepare(launch)


def read(launch: Launch) -> Report | None:
    """Return the results of every runner that the check started, or None if it started none."""
    reports = [report for adapter in _adapters() for report in adapter.read(launch)]
    if not reports:
        return None
    return Report([test for report in reports for test in report.tests], all(report.finished for report in reports))


def starts_a_runner(context: CheckContext) -> bool:
    return any(adapter.is_started_by(context) for adapter in _adapters())


@cache
def _adapters() -> list[Adapter]:
    names = sorted(name[:-3] for name in os.listdir(runners.__path__[0]) if name.endswith(".py") and name[0] != "_")
    return [cast(Adapter, import_module(f"{runners.__name__}.{name}")) for name in names]

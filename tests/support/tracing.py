"""Helpers for tests of what a trace, or the lack of one, means for a verdict."""

import json

import pytest

from checks.run.trace import tracing_available
from tests.support.processes import lines

needs_tracing = pytest.mark.skipif(not tracing_available(), reason="tracing is unavailable")
both_modes = pytest.mark.parametrize("traced", [pytest.param(True, marks=needs_tracing), False], indirect=True)


@pytest.fixture
def traced(request):
    """Whether this test runs with tracing. `both_modes` runs it with and without."""
    if not request.param:
        request.getfixturevalue("untraced")
    return request.param


def one_check(command, more=""):
    """Return a registry whose check, `test`, also notes each folder that it runs in."""
    return f"[checks.test]\ncommand = {json.dumps(f'pwd >> $HOME/runs; {command}')}\n{more}\n"


def runs(home):
    """Return the folder of each run of `one_check` so far."""
    return lines(home / "runs")


def doubts(reply):
    return [finding["path"] for finding in reply.findings("clean-checkout")]

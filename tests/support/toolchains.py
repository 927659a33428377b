"""Runs a shell line as a check would, with one runner's adapter applied."""

import os
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

from checks.results.report import Launch, Plan


def run_with(adapter, repo, line, **plan):
    """Return the finished process, the tests by id, and whether each start of the runner finished."""
    env = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    context = SimpleNamespace(checkout=SimpleNamespace(root=repo.root))
    with tempfile.TemporaryDirectory() as folder:
        launch = Launch(context, env, Path(folder), Path(folder, "log"), Plan(**plan))
        adapter.prepare(launch)
        done = subprocess.run(["sh", "-c", line], cwd=repo.root, env=env, capture_output=True, text=True)
        reports = adapter.read(launch)
    tests = {test.id: test for report in reports for test in report.tests}
    return done, tests, [report.finished for report in reports]


def statuses(tests):
    return {name: test.status for name, test in tests.items()}

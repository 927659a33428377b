"""Per-test results, and the interface of the adapters that read them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from checks.context import CheckContext

MAX_REPORT_BYTES = 64 << 20


class TestResult(NamedTuple):
    id: str
    """The same in every checkout, and free of line numbers. It starts with the file, if the runner knows that."""
    status: Literal["passed", "failed", "skipped"]
    file: str | None = None
    """The file that defines the test, from the checkout's root."""
    line: int | None = None
    message: str = ""
    """Why it failed or was skipped."""
    rerun: str | None = None
    """For a failure, a command that runs only this test, from the checkout's root."""


class Report(NamedTuple):
    """What one start of a runner reported, or all the starts in one run of a check."""

    tests: list[TestResult]
    finished: bool
    """False if a runner started and did not reach its end, as after `os._exit(0)` or under `Plan.fail_fast`."""

    def with_status(self, status: str) -> list[TestResult]:
        return [test for test in self.tests if test.status == status]


class ReportError(Exception):
    """A report is malformed, missing or too large. The message names the report and the cause."""


class Plan(NamedTuple):
    """How to run the tests. No plan changes which tests run in a run that passes."""

    fail_fast: bool = False
    """Run the tests in `first` before the others, and stop at the first failure."""
    first: Sequence[TestResult] = ()
    keep_going: bool = False
    """Run every test that can run, despite `-x`, `--bail` or a file that does not load."""


class Launch(NamedTuple):
    """One run of a check. Adapters edit `env` before it starts."""

    context: CheckContext
    env: dict[str, str]
    folder: Path
    """An empty folder outside the checkout, for reports and helper files. It is deleted after the run."""
    log: Path
    plan: Plan


class Adapter(Protocol):
    def prepare(self, launch: Launch) -> None:
        """Make the runner write a report, if the check starts it. This is called for every check."""

    def read(self, launch: Launch) -> list[Report]:
        """Return a report for each start of the runner. Raise `ReportError` if one cannot be read."""

    def is_started_by(self, context: CheckContext) -> bool:
        """Whether the check's command, scripts or Makefile name this runner."""


def read_report_file(path: Path) -> bytes:
    if path.stat().st_size > MAX_REPORT_BYTES:
        raise ReportError(f"The test report {path.name} is larger than {MAX_REPORT_BYTES >> 20} MiB")
    return path.read_bytes()

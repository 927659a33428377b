"""Results from pytest, which hooks/python/_foremerge/pytest.py records."""

from checks.context import CheckContext
from checks.results import python_events, python_launch
from checks.results.report import Launch, Report

_SETTINGS = ("-c", "--config-file", "--rootdir", "--import-mode", "--ds", "-p", "-o", "-W")


def prepare(launch: Launch) -> None:
    python_launch.inject(launch)


def read(launch: Launch) -> list[Report]:
    return python_events.read(launch, "pytest", _rerun)


def is_started_by(context: CheckContext) -> bool:
    return any(call.program in ("pytest", "py.test") or call.module == "pytest" for call in context.invocations)


def _rerun(start: python_events.Start, target: str) -> list[str]:
    return ["-m", "pytest", *python_events.kept_options(start["argv"], *_SETTINGS), *filter(None, [target])]

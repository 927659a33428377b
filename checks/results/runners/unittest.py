"""Results from unittest and Django's runner, which hooks/python/_foremerge/unittest.py records."""

from checks.context import CheckContext
from checks.results import python_events, python_launch
from checks.results.report import Launch, Report


def prepare(launch: Launch) -> None:
    python_launch.inject(launch)


def read(launch: Launch) -> list[Report]:
    return python_events.read(launch, "unittest", _rerun)


def is_started_by(context: CheckContext) -> bool:
    for call in context.invocations:
        is_django = call.module == "django" or any(word.endswith(("manage.py", "django-admin")) for word in call.argv)
        if call.module == "unittest" or (is_django and "test" in call.argv):
            return True
    return False


def _rerun(start: python_events.Start, target: str) -> list[str]:
    argv = start["argv"]
    if start.get("django"):
        program = ["-m", "django"] if argv[0].endswith("__main__.py") else argv[:1]
        command = ["test"] if "test" in argv else []
        return [*program, *command, *python_events.kept_options(argv, "--settings", "--pythonpath"), target]
    if target.startswith("__main__."):
        return [argv[0], target.removeprefix("__main__.")]
    return ["-m", "unittest", target]

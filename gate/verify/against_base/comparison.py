"""Compares two test reports, to find the tests that passed on the base and no longer do."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator

from checks.results.report import Report, TestResult
from gate.verify.verdicts import ChangedTest

_PYTEST_PARAMETERS = re.compile(r"(?s)(.*?\.py::[\w:]+)\[.*\]")
_VARYING_PARTS = re.compile(r"(?s)\[.*\]$|\w*\d[\w.:-]*")


def stopped_passing(check: str, base: Report, now: Report, edited_files: Container[str]) -> Iterator[ChangedTest]:
    """Yield the base's passing tests that fail, are skipped or are absent in `now`, which ran the same tests.

    An id can differ between runs, as with a random parameter. So an absent test takes the result of a new one of
    its family, if there is one.
    """
    if base == now:  # the usual case, and much faster to see
        return
    not_passed = {test.id: test for status in ("skipped", "failed") for test in now.with_status(status)}
    broken_files = {test.id: test for test in now.with_status("failed") if test.id == test.file}
    new_by_family = defaultdict(list)
    for test in _new_tests(base, now, "skipped", "failed", "passed"):  # The last are taken first.
        new_by_family[_family(test, edited_files)].append(test)
    for test in _missing_passes(base, now):
        result = not_passed.get(test.id) or broken_files.get(test.file or "")
        if not result and (relatives := new_by_family[_family(test, edited_files)]):
            result = relatives.pop()
        if not result:
            yield ChangedTest(check, test.id, "gone", test.file)
        elif result.status == "failed":
            yield ChangedTest(check, test.id, "fails", test.file, result.message)
        elif result.status == "skipped":
            yield ChangedTest(check, test.id, "skipped", test.file, result.message)


def dropped(check: str, base: Report, own: Report, edited_files: Container[str]) -> Iterator[ChangedTest]:
    """Yield the base's passing tests that the candidate's own suite skips and, if fewer tests pass, those it lacks.

    While as many tests pass as before, a missing one is taken to be renamed or moved.
    """
    if base == own:
        return
    skipped = {test.id: test for test in own.with_status("skipped")}
    absent = []
    for test in _missing_passes(base, own):
        if test.id in skipped:
            yield ChangedTest(check, test.id, "skipped", test.file, skipped[test.id].message)
        else:
            absent.append(test)
    if len(own.with_status("passed")) < len(base.with_status("passed")):
        absent, new = _unpaired(absent, _new_tests(base, own, "passed"), _name_without_file)
        absent, _ = _unpaired(absent, new, lambda test: _family(test, edited_files))
        yield from (ChangedTest(check, test.id, "gone", test.file) for test in absent)


def _missing_passes(base: Report, now: Report) -> list[TestResult]:
    """Return the base's passes that `now` lacks. Several tests can have one id, so passes are counted."""
    return _without(base.with_status("passed"), now.with_status("passed"), lambda test: test.id)


def _new_tests(base: Report, now: Report, *statuses: str) -> list[TestResult]:
    known = {test.id for test in base.tests}
    return [test for status in statuses for test in now.with_status(status) if test.id not in known]


def _family(test: TestResult, edited_files: Container[str]) -> str:
    """Return what stays the same about a test whose id differs between runs."""
    if function := _PYTEST_PARAMETERS.fullmatch(test.id):
        return f"{function[1]}[]"
    if test.file and test.file not in edited_files:
        return test.file
    return _VARYING_PARTS.sub("", test.id)


def _name_without_file(test: TestResult) -> str:
    return test.id.removeprefix(test.file or "")


def _unpaired(
    left: list[TestResult], right: list[TestResult], key: Callable[[TestResult], str]
) -> tuple[list[TestResult], list[TestResult]]:
    """Pair tests that have the same key, and return what remains of each list."""
    return _without(left, right, key), _without(right, left, key)


def _without(
    tests: Iterable[TestResult], others: Iterable[TestResult], key: Callable[[TestResult], str]
) -> list[TestResult]:
    """Return `tests`, less one for each of `others` that has the same key."""
    available = Counter(map(key, others))
    remaining = []
    for test in tests:
        available[key(test)] -= 1
        if available[key(test)] < 0:
            remaining.append(test)
    return remaining

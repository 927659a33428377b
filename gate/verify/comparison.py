"""Compares two test reports, to find the tests that passed on the base and no longer do."""

import re
from collections import Counter
from collections.abc import Container, Iterator

from checks.results.report import Report, TestResult
from gate.verify.verdicts import ChangedTest


def stopped_passing(check: str, base: Report, now: Report, edited_files: Container[str]) -> Iterator[ChangedTest]:
    """Yield the base's passing tests that fail, are skipped or are absent in `now`, which ran the same tests.

    An id can differ between runs, as with a random parameter. So an absent test is matched with a new passing one
    of the same file or, if that file is one of `edited_files`, with a new one of nearly the same name.
    """

    def family(test: TestResult) -> str:
        if test.file and test.file not in edited_files:
            return test.file
        return re.sub(r"(?s)\[.*\]$|\w*\d[\w.:-]*", "", test.id)

    not_passed = {test.id: test for status in ("skipped", "failed") for test in now.with_status(status)}
    broken_files = {test.id: test for test in now.with_status("failed") if test.id == test.file}
    base_ids = {test.id for test in base.tests}
    replacements = Counter(family(test) for test in now.with_status("passed") if test.id not in base_ids)
    for test in missing_passes(base, now):
        if result := not_passed.get(test.id) or broken_files.get(test.file or ""):
            yield ChangedTest(
                check, test.id, "fails" if result.status == "failed" else "skipped", test.file, result.message
            )
        elif replacements[family(test)] > 0:
            replacements[family(test)] -= 1
        else:
            yield ChangedTest(check, test.id, "gone", test.file)


def dropped(check: str, base: Report, own: Report) -> Iterator[ChangedTest]:
    """Yield the base's passing tests that the candidate's own suite skips and, if fewer tests pass, those it lacks.

    While as many tests pass as before, a missing one is taken to be renamed or moved.
    """
    skipped = {test.id: test for test in own.with_status("skipped")}
    has_fewer = len(own.with_status("passed")) < len(base.with_status("passed"))
    for test in missing_passes(base, own):
        if test.id in skipped:
            yield ChangedTest(check, test.id, "skipped", test.file, skipped[test.id].message)
        elif has_fewer:
            yield ChangedTest(check, test.id, "gone", test.file)


def missing_passes(base: Report, now: Report) -> Iterator[TestResult]:
    """Yield the base's passes that `now` lacks. Several tests can have one id, so passes are counted."""
    passes = Counter(test.id for test in now.with_status("passed"))
    for test in base.with_status("passed"):
        passes[test.id] -= 1
        if passes[test.id] < 0:
            yield test

"""Finds the tests that a change adds, and whether each fails without the change."""

from dataclasses import dataclass

from gate.registry import active_registry
from gate.verify.runs import Runs
from gate.verify.stored_results import load_result
from gate.verify.test_files.changes import find_suite_changes
from gate.verify.verdicts import Verification
from gate.workspace import Workspace


@dataclass
class NewTest:
    check: str
    id: str
    file: str | None
    fails_without_change: bool | None
    """None if it has not been run on the base's code. A test that passes there does not test the change."""


def new_tests(workspace: Workspace, verification: Verification, *, run: bool) -> list[NewTest]:
    """Return the passing tests that the base lacks. With `run`, run them on the base's code if no result is stored."""
    registry = active_registry(workspace).registry
    base = verification.base
    if base is None:
        return []
    runs = Runs(workspace, registry, verification.commit, verification.id)
    added = {}
    for check in registry.checks.values():
        before, after = (load_result(workspace.cache, tree, check) for tree in (runs.tree_of(base), verification.tree))
        if before and after and after.report:
            known = {test.id for test in before.report.tests} if before.report else set()
            if tests := [test for test in after.report.with_status("passed") if test.id not in known]:
                added[check.name] = tests
    if not added:
        return []

    # The base's code with the candidate's tests is what the base would be checked with if it were the change.
    files = sorted({test.file for tests in added.values() for test in tests if test.file})
    tree = find_suite_changes(workspace, registry, verification.commit, base, files).with_base_tests
    checks = [registry.checks[name] for name in added]
    if run and tree:
        runs.results_on(tree, checks, "new tests on the base", clean_only=True)
    found = []
    for check in checks:
        without = load_result(workspace.cache, tree, check, clean_only=True) if tree else None
        passed = {test.id for test in without.report.with_status("passed")} if without and without.report else None
        for test in added[check.name]:
            found.append(NewTest(check.name, test.id, test.file, None if passed is None else test.id not in passed))
    return found

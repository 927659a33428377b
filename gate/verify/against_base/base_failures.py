"""Works out which of a candidate's failures also happen on its base, and so are not the change's fault."""

import re
from collections import Counter
from pathlib import Path

from checks.findings import Finding, lacked_a_port
from checks.run.process import tail
from checks.text import format_list
from gate.verify.checkout_run import CheckoutRun
from gate.verify.runs import Runs
from gate.verify.stored_results import TreeResult
from gate.verify.verdicts import CheckResult

_MAX_LOG_BYTES = 1 << 20
_VARYING_PARTS = re.compile(r"(?<![\w.])/\S{0,1000}/|\d[\d.]*")


def mark_base_failures(runs: Runs, own: CheckoutRun, base: str, branch: str) -> list[Finding]:
    """Mark the failed checks and tests that fail on `base` too, and return a finding for each such check."""
    failed = [check for check in own.checks if own.results[check.name].status == "failed"]
    # The base would find the same port in use, and the agent would be told that the trunk is broken.
    failed = [check for check in failed if not lacked_a_port(own.findings(), check.name)]
    findings = []
    for name, on_base in runs.results_on(base, failed, "base").items():
        if on_base.status == "failed" and (message := _compare(own.results[name], on_base, branch)):
            findings.append(Finding("fails-on-trunk", message, check=name))
    return findings


def _compare(result: CheckResult, on_base: TreeResult, branch: str) -> str | None:
    if result.tests and result.tests.failures:
        failing_there = {test.id for test in on_base.report.with_status("failed")} if on_base.report else set()
        for test in result.tests.failures:
            test.on_trunk = test.id in failing_there
        shared = [test.id for test in result.tests.failures if test.on_trunk]
        result.fails_on_trunk = len(shared) == result.tests.failed
        if not shared:
            return None
        if result.fails_on_trunk:
            return f"Every failing test fails on {branch} already: {format_list(shared)}"
        new = [test.id for test in result.tests.failures if not test.on_trunk]
        return f"Failing on {branch} already: {format_list(shared)}. New in this change: {format_list(new)}"
    own, base = _lines(result.log), _lines(on_base.log)
    result.fails_on_trunk = own is not None and base is not None and own <= base
    how = "in the same way" if result.fails_on_trunk else "though with other output"
    return f"{result.name} fails on {branch} already, {how}"


def _lines(log: str | None) -> Counter[str] | None:
    """Count a log's lines, without what differs between two runs: numbers, and the folders of absolute paths.

    They are counted because a linter's new error can differ from an old one only in its line number.
    """
    if not log or not Path(log).is_file():
        return None
    return Counter(_VARYING_PARTS.sub("", tail(Path(log), _MAX_LOG_BYTES)).split("\n"))

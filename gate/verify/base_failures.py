"""Works out which of a candidate's failures also happen on its base, and so are not the change's fault."""

import re
from pathlib import Path

from checks.findings import Finding
from checks.run.process import tail
from checks.text import count, format_list
from gate.verify.checkout_run import CheckoutRun
from gate.verify.runs import Runs
from gate.verify.stored_results import TreeResult
from gate.verify.verdicts import CheckResult


def mark_base_failures(runs: Runs, own: CheckoutRun, base: str, branch: str) -> list[Finding]:
    """Mark the failed checks and tests that fail on `base` too, and return a finding for each such check."""
    failed = [check for check in own.checks if own.results[check.name].status == "failed"]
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
        which = (
            "Every failing test" if result.fails_on_trunk else f"Of {count(result.tests.failed, 'failing test')}, this"
        )
        return f"{which} fails on {branch} already: {format_list(shared)}"
    log = Path(on_base.log or "")
    result.fails_on_trunk = log.is_file() and _lines(result.output_tail) <= _lines(tail(log))
    how = "in the same way" if result.fails_on_trunk else "though with other output"
    return f"{result.name} fails on {branch} already, {how}"


def _lines(output: str) -> set[str]:
    """Return the output's lines without what differs between two runs: numbers, and the folders of absolute paths."""
    return set(re.sub(r"(?<![\w.])/\S*/|[\d.]*\d", "", output).split("\n"))

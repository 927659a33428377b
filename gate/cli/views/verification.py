"""Verifications as text: a few lines for a pass; for anything else, the evidence and the next step."""

import shlex

from checks.hints import for_worktree, is_elsewhere
from checks.text import count, duration, format_list
from gate.cli.console import Cell, Console, Styled
from gate.cli.views.cells import coloured, format_timestamp
from gate.cli.views.findings import show_findings
from gate.verify.verdicts import CheckResult, TestCounts, Verification

_TAIL_LINES = 30
_TAIL_LINE_LENGTH = 400
_MAX_PASSES_LISTED = 6
_MAX_FAILURES_LISTED = 10
_MESSAGE_LINES = 6


def show_verification(console: Console, verification: Verification) -> None:
    show_evidence(console, verification)
    console.next_step(verification.next_step and for_worktree(verification.worktree, verification.next_step))


def show_evidence(console: Console, verification: Verification) -> None:
    for check in verification.checks:
        if check.failed and check.tests and check.tests.failures:
            _show_failed_tests(console, check, check.tests, verification.worktree)
        elif check.failed or (check.status == "not-run" and check.output_tail):
            _show_output(console, check, _TAIL_LINES)
    _show_checks(console, verification.checks, every=False)
    if verification.deferred:
        console.say(Styled(f"  still to come, at landing: {format_list(verification.deferred)}", "dim"))
    show_findings(console, verification.findings, verification.worktree)
    _show_verdict(console, verification)


def show_record(console: Console, verification: Verification) -> None:
    """Show everything that the ledger has on one verification."""
    _show_verdict(console, verification)
    facts = {
        "started": f"{verification.started_at}, took {duration(verification.duration_ms)}",
        "worktree": f"{verification.worktree} (in the clean checkout)" if verification.clean else verification.worktree,
        "checks from": f"{verification.trunk} at {verification.trunk_commit[:8]}, {verification.policy} policy",
        "intent": verification.intent_id,
        "changeset": verification.changeset_id,
    }
    console.facts(facts)
    _show_checks(console, verification.checks, every=True)
    show_findings(console, verification.findings, verification.worktree)
    for check in verification.checks:
        if check.log:
            _show_output(console, check, None)


def show_log(console: Console, verifications: list[Verification]) -> None:
    rows: list[list[Cell]] = []
    for each in verifications:
        verdict: list[Cell] = [coloured(each.verdict), each.reason or ""]
        commit = [each.commit[:8], each.branch or "(detached)"]
        rows.append([each.id, format_timestamp(each.started_at), *verdict, *commit, _summary(each.checks)])
    header = ["ID", "STARTED (UTC)", "VERDICT", "REASON", "COMMIT", "BRANCH", "CHECKS"]
    console.table(rows, header, empty="No verifications.")


def _summary(checks: list[CheckResult]) -> str:
    passed = [check for check in checks if check.status == "passed"]
    parts = [f"{len(passed)}/{len(checks)} passed"]
    if reused := sum(check.reused for check in checks):
        parts.append(f"{reused} reused")
    for label in ("failed", "flaky"):
        if names := [check.name for check in checks if getattr(check, label)]:
            parts.append(f"{label}: {format_list(names, 3)}")
    return ", ".join(parts)


def _show_verdict(console: Console, verification: Verification) -> None:
    console.say(
        coloured(verification.verdict),
        f"({verification.reason})" if verification.reason else "",
        verification.commit[:8],
        f"on {verification.branch}" if verification.branch else "",
        Styled(f"[{verification.id}]", "dim"),
    )
    if verification.override_reason:
        console.say("This commit's foremerge.toml was used, by override:", verification.override_reason)


def _show_checks(console: Console, checks: list[CheckResult], *, every: bool) -> None:
    passed = [check for check in checks if check.status == "passed" and not check.flaky]
    if len(passed) > _MAX_PASSES_LISTED and not every:
        reused = sum(check.reused for check in passed)
        console.say(" ", coloured("passed"), count(len(passed), "check"), f"({reused} reused)" if reused else "")
        checks = [check for check in checks if check not in passed]
    console.table(map(_row, checks), indent="  ")


def _row(check: CheckResult) -> list[Cell]:
    ran = check.exit_code is not None and not check.reused
    memory = f"{check.peak_memory_bytes / 2**20:.0f} MB" if check.peak_memory_bytes else ""
    note = check.why
    if check.reused:
        note = f"reused from {check.reused_from}"
    elif note and ran and check.status != "not-run":
        note = f"ran again: {note}"
    counts = [
        f"{number} {word}" for word in ("passed", "failed", "skipped") if (number := getattr(check.tests, word, 0))
    ]
    remark = Styled("; ".join(filter(None, [", ".join(counts), note, "flaky" if check.flaky else None])), "dim")
    return [coloured(check.status), check.name, duration(check.duration_ms) if ran else "", memory, remark]


def _show_output(console: Console, check: CheckResult, limit: int | None) -> None:
    code = check.exit_code or 0
    ending = f"killed by signal {-code}" if code < 0 else f"exit {code}"
    if check.status == "timeout":
        ending = "timed out"
    console.say(Styled(f"{check.name}:", "bold"), check.command[:200], Styled(f"({ending})", "dim"))
    if lines := check.output_tail.rstrip().splitlines():
        shown = [line[-_TAIL_LINE_LENGTH:] for line in lines[-limit:]] if limit else lines
        console.quote("\n".join(shown), "  | ")
    console.say(Styled("  log:", "dim"), check.log or "")


def _show_failed_tests(console: Console, check: CheckResult, tests: TestCounts, worktree: str) -> None:
    """Show the change's own failures first, and a command that reruns the first."""
    console.say(
        Styled(f"{check.name}:", "bold"), check.command[:200], Styled(f"({count(tests.failed, 'test')} failed)", "dim")
    )
    failures = sorted(tests.failures, key=lambda test: test.on_trunk)[:_MAX_FAILURES_LISTED]
    for test in failures:
        location = ":".join(str(part) for part in (test.file, test.line) if part)
        console.say(
            " ",
            coloured("failed"),
            test.id[:200],
            Styled(location, "dim"),
            "(on the trunk too)" if test.on_trunk else "",
        )
        if lines := test.message.splitlines()[:_MESSAGE_LINES]:
            console.quote("\n".join(line[:_TAIL_LINE_LENGTH] for line in lines), "  | ")
    if tests.failed > len(failures):
        console.say(Styled(f"  and {tests.failed - len(failures)} more", "dim"))
    if rerun := failures[0].rerun:
        command = f"(cd {shlex.quote(worktree)} && {rerun})" if is_elsewhere(worktree) else rerun
        console.say(Styled("  rerun one:", "dim"), command)
    console.say(Styled("  log:", "dim"), check.log or "")

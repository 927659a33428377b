"""Verifications as text: a few lines for a pass; for anything else, the evidence and the next step."""

from collections.abc import Iterable

from checks.text import count, duration, format_list
from gate.cli.console import Cell, Console, Styled
from gate.cli.views.findings import show_findings
from gate.verify.verdicts import CheckResult, Verification

_COLOURS = {"VERIFIED": "green", "passed": "green", "FAILED": "red", "failed": "red", "timeout": "red"}
_TAIL_LINES = 30
_TAIL_LINE_LENGTH = 400
_MAX_PASSES_LISTED = 6


def coloured(word: str) -> Styled:
    """A verdict or a check's status."""
    return Styled(word, _COLOURS.get(word, "yellow"))


def show_verification(console: Console, verification: Verification) -> None:
    show_evidence(console, verification)
    if verification.next_step:
        console.say(Styled("Next:", "bold"), verification.next_step)


def show_evidence(console: Console, verification: Verification) -> None:
    for check in verification.checks:
        if check.failed or (check.status == "not-run" and check.output_tail):
            _show_output(console, check, _TAIL_LINES)
    _show_checks(console, verification.checks, every=False)
    show_findings(console, verification.findings)
    _show_verdict(console, verification)


def show_record(console: Console, verification: Verification) -> None:
    """Everything that the ledger has on one verification."""
    _show_verdict(console, verification)
    facts = {
        "started": f"{verification.started_at}, took {duration(verification.duration_ms)}",
        "worktree": verification.worktree + " (judged in the clean checkout)" * verification.clean,
        "judged by": f"{verification.trunk} at {verification.trunk_commit[:8]}, {verification.policy} policy",
        "intent": verification.intent_id,
        "changeset": verification.changeset_id,
    }
    console.table(([Styled(name, "dim"), value] for name, value in facts.items() if value), indent="  ")
    _show_checks(console, verification.checks, every=True)
    show_findings(console, verification.findings)
    for check in verification.checks:
        if check.log:
            _show_output(console, check, None)


def show_log(console: Console, verifications: list[Verification]) -> None:
    if not verifications:
        console.say("No verifications.")
        return
    rows: Iterable[list[Cell]] = (
        [
            each.id,
            each.started_at[:19].replace("T", " "),
            coloured(each.verdict),
            each.reason or "",
            each.commit[:8],
            each.branch or "(detached)",
            _summary(each.checks),
        ]
        for each in verifications
    )
    console.table(rows, ["ID", "STARTED (UTC)", "VERDICT", "REASON", "COMMIT", "BRANCH", "CHECKS"])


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
        console.say("The candidate's own registry ran, by override:", verification.override_reason)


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
    is_rerun = ran and check.status != "not-run"
    note = f"reused from {check.reused_from}" if check.reused else f"ran again: {check.why}" if is_rerun else check.why
    notes = [note if check.reused or check.why else None, "flaky" if check.flaky else None]
    remark = Styled("; ".join(filter(None, notes)), "dim")
    return [coloured(check.status), check.name, duration(check.duration_ms) if ran else "", memory, remark]


def _show_output(console: Console, check: CheckResult, limit: int | None) -> None:
    code = check.exit_code or 0
    ending = "timed out" if check.status == "timeout" else f"killed by signal {-code}" if code < 0 else f"exit {code}"
    console.say(Styled(f"{check.name}:", "bold"), check.command[:200], Styled(f"({ending})", "dim"))
    if lines := check.output_tail.rstrip().splitlines():
        shown = [line[-_TAIL_LINE_LENGTH:] for line in lines[-limit:]] if limit else lines
        console.quote("\n".join(shown), "  | ")
    console.say(Styled("  log:", "dim"), check.log or "")

"""Landings and reconciliations as text."""

from checks.text import count, format_list
from gate.cli.console import Cell, Console, Styled
from gate.cli.views.verification import show_evidence
from gate.landing.land import Report, Result
from gate.landing.outcomes import ALREADY_INTEGRATED, discard_hint
from gate.landing.reconcile import Reconciled, Reconciliation
from gate.ledger.landings import Route
from gate.ledger.statuses import LANDED

_CONTENT_COLOURS = {"present": "green", "missing": "red", "unknown": "yellow"}


def show_landing(console: Console, report: Report) -> None:
    if report.results:
        _show_results(console, report)
    else:
        console.say(f"There is {report.message}.")
    for id in report.sent_back:
        console.say(Styled(f"Skipped {id}, which its target dropped. {discard_hint(id)}", "dim"))


def _show_results(console: Console, report: Report) -> None:
    # If the target itself fails, every result has the same failure, so show it once.
    for verification in {each.reason: each.verification for each in report.results if each.verification}.values():
        show_evidence(console, verification)
        console.say()
    if report.dry_run:
        console.table([f"{number}.", *_prediction(each)] for number, each in enumerate(report.results, 1))
    else:
        console.table(map(_outcome, report.results))
    notes: dict[str, list[str]] = {}
    for each in report.results:
        if each.message:
            notes.setdefault(each.message, []).append(each.branch or each.changeset_id or "HEAD")
    for message, names in notes.items():
        console.quote(f"{format_list(names)}: {message}" if report.results[1:] else message)
    if report.dry_run:
        console.say(Styled("No check ran and nothing moved.", "dim"))


def show_reconciliation(console: Console, reconciliation: Reconciliation) -> None:
    """List what changed or has not landed. Unchanged landed work is only counted, because it keeps growing."""
    results = reconciliation.results
    settled = [each for each in results if each.status == each.status_before and each.status in LANDED]
    if listed := [each for each in results if each.status != each.status_before or each.status not in LANDED]:
        console.table(map(_reconciled_row, listed), ["CONTENT", "BRANCH", "IN", "RECORD", "CHANGESET", "PATHS"])
    for each in listed:
        if each.changeset_id and each.status == "ACCEPTED" and each.status_before in LANDED:
            name = each.branch or each.changeset_id
            console.quote(f"{name} lands again only if you name it. {discard_hint(each.changeset_id)}")
    if settled:
        unknown = sum(each.content == "unknown" for each in settled)
        edited = f"; {unknown} cannot be confirmed after later edits" if unknown else ""
        console.say(f"{count(len(settled), 'landed change')} still as recorded{edited}.")
    if not results:
        console.say("There is nothing to reconcile.")


def _outcome(result: Result) -> list[Cell]:
    route, id = Route(result.target, result.remote), Styled(f"[{result.changeset_id}]", "dim")
    if result.awaits == "pull-request":
        pushed = f"to {result.remote}, for a pull request into {result.target}"
        return [Styled("PUSHED", "green"), result.branch or "(detached)", pushed, id]
    if result.awaits:
        return [Styled(result.status, "green"), result.branch or "(detached)", f"for a person to land in {route}", id]
    if not result.landed:
        return [Styled("NOT LANDED", "red"), result.branch or "(detached)", _blocker(result), id]
    where = f"in {route} at {(result.integration_commit or '')[:8]}"
    if result.reason == ALREADY_INTEGRATED:
        where = f"already {where}"
    if result.acceptance_reason:
        where += f", as {result.acceptance_verification} ({result.acceptance_reason})"
    return [Styled(result.status, "green"), result.branch or "(detached)", where, id]


def _prediction(result: Result) -> list[Cell]:
    route = Route(result.target, result.remote)
    expected: Cell = f"merges cleanly into {route}"
    if result.reason:
        expected = f"already in {route}" if result.reason == ALREADY_INTEGRATED else Styled(_blocker(result), "red")
    return [result.branch or "(detached)", expected, Styled(f"[{result.changeset_id}]", "dim")]


def _blocker(result: Result) -> str:
    return f"{result.reason}: {format_list(result.paths, 3)}" if result.paths else result.reason or "still being landed"


def _reconciled_row(result: Reconciled) -> list[Cell]:
    moved = result.status != result.status_before
    content = Styled(result.content, _CONTENT_COLOURS[result.content])
    if result.fate == "built-on":
        content = Styled("built on", "green")
    status = Styled(f"{result.status_before} > {result.status}", "bold") if moved else result.status or ""
    route, paths = str(Route(result.target, result.remote)), format_list(result.paths, 3)
    return [content, result.branch or "(detached)", route, status, result.changeset_id or "", paths]

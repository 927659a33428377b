from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from checks.errors import GateError
from gate.accept.policy import Overrides
from gate.accept.protocol import accept_changeset, list_attempts, validate_changeset
from gate.cli.app import Context
from gate.cli.options import AllowFailed, AllowHighConflicts, AllowProtected, AllowUnverified, Limit, OverrideReason
from gate.cli.plan_options import AgentId, IntentId, json_from
from gate.cli.verifying import exit_code_of
from gate.cli.views.acceptance import show_acceptance
from gate.cli.views.changesets import show_changeset_detail, show_changeset_line
from gate.cli.views.verification import show_log, show_verification
from gate.ledger.changesets import get_changeset
from gate.ledger.intents import find_intent
from gate.work.publishing import publish_changeset, show_changeset

PANEL = "Plans"
app = Typer(help="The steps of `verify` and `accept` one at a time, by id and from anywhere.")

Id = Annotated[str, Argument(help="A changeset's id, or its start.")]
Reported = Annotated[list[str] | None, Option(help="Repeatable.", rich_help_panel="Your account, stored as said")]
Said = Annotated[str | None, Option(rich_help_panel="Your account, stored as said")]
Worktree = Annotated[Path | None, Option(help="Default: the one that the work belongs to.")]


@app.command()
def publish(
    ctx: Context,
    summary: Annotated[str | None, Option(help="Default: the commit's subject.")] = None,
    git_ref: Annotated[str | None, Option(metavar="REF", help="The commit. Default: HEAD.")] = None,
    base_ref: Annotated[str | None, Option(metavar="REF", help="Where work on the trunk itself began.")] = None,
    worktree: Worktree = None,
    agent: AgentId = None,
    intent: IntentId = None,
    file: Reported = None,
    symbol: Reported = None,
    contract: Reported = None,
    dependency: Reported = None,
    reported_test: Annotated[
        list[str] | None, Option(metavar="COMMAND=STATUS", help="Repeatable. It counts for nothing in a verdict.")
    ] = None,
    decision: Said = None,
    decision_rationale: Said = None,
    provenance_json: Said = None,
) -> None:
    """Offer a commit for an intent, with your account of it."""
    if any("=" not in test for test in reported_test or ()):
        raise GateError("INVALID_INPUT", "--reported-test takes COMMAND=STATUS")
    decided = decision is not None or decision_rationale is not None
    changeset = publish_changeset(
        ctx.obj.workspace,
        summary,
        agent_id=ctx.obj.acting_as(agent),
        intent_id=intent,
        files=file or (),
        symbols=symbol or (),
        contracts=contract or (),
        dependencies=dependency or (),
        tests=[dict(zip(("command", "status"), test.rsplit("=", 1), strict=True)) for test in reported_test or ()],
        decisions=[{"title": decision, "rationale": decision_rationale or "Not given"}] if decided else [],
        provenance=json_from("--provenance-json", provenance_json),
        git_ref=git_ref,
        base_ref=base_ref,
        worktree=worktree,
    )
    ctx.obj.reply(changeset, show_changeset_line)


@app.command()
def validate(
    ctx: Context,
    id: Id,
    argv: Annotated[list[str] | None, Argument(metavar="[-- ARGV...]", help="A registered check's command.")] = None,
    worktree: Worktree = None,
    timeout_seconds: Annotated[int | None, Option(min=1, help="Not used: the registry sets each timeout.")] = None,
) -> None:
    """Run every registered check on a changeset, in its worktree. Exits as `verify` does."""
    result = validate_changeset(ctx.obj.workspace, _for_its_agent(ctx, id), argv=argv or (), worktree=worktree)
    verification = result.verification
    ctx.obj.reply(result, lambda console, _: show_verification(console, verification), exit_code_of(verification))


@app.command()
def accept(
    ctx: Context,
    id: Id,
    git_ref: Annotated[str | None, Option(metavar="REF", help="Refuse unless this is its commit.")] = None,
    allow_unverified: AllowUnverified = False,
    allow_failed: AllowFailed = False,
    allow_protected: AllowProtected = False,
    allow_high_conflicts: AllowHighConflicts = False,
    override_reason: OverrideReason = None,
) -> None:
    """Verify a changeset and, if it passes, pin it as accepted."""
    overrides = Overrides(allow_unverified, allow_failed, allow_protected, allow_high_conflicts, override_reason)
    accepted = accept_changeset(ctx.obj.workspace, _for_its_agent(ctx, id), overrides, git_ref=git_ref)
    ctx.obj.reply(accepted, show_acceptance)


@app.command()
def commit(ctx: Context, id: Id, git_ref: Annotated[str, Option(metavar="REF", help="Where it was merged.")]) -> None:
    """Record that accepted work was merged by hand. The ref must hold its content."""
    from gate.landing.record_commit import record_commit

    ctx.obj.reply(record_commit(ctx.obj.workspace, _for_its_agent(ctx, id), git_ref), show_changeset_line)


@app.command()
def show(ctx: Context, id: Id) -> None:
    """Show a changeset, and what its diff does."""
    ctx.obj.reply(show_changeset(ctx.obj.workspace, id), show_changeset_detail)


@app.command()
def attempts(ctx: Context, id: Id, limit: Limit = 20) -> None:
    """List a changeset's verifications, newest first."""
    found = list_attempts(ctx.obj.workspace, id, limit)
    ctx.obj.reply(found, lambda console, _: show_log(console, [each.verification for each in found]))


def _for_its_agent(ctx: Context, id: str) -> str:
    """Whoever takes a changeset forward hears of its agent's conflicts."""
    ledger = ctx.obj.workspace.ledger
    changeset = get_changeset(ledger, id)
    ctx.obj.agent_id = find_intent(ledger, changeset.intent_id).agent_id
    return changeset.id

"""The `changeset` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from checks.errors import GateError
from gate.accept.by_changeset import accept_changeset, list_attempts, validate_changeset
from gate.accept.policy import Overrides
from gate.cli.options import AgentId, Context, IntentId, Limit, json_from, with_overrides
from gate.cli.verifying import exit_code_of
from gate.cli.views.changesets import show_acceptance, show_changeset_detail, show_changeset_line
from gate.cli.views.verification import show_log, show_verification
from gate.ledger.changesets import get_changeset
from gate.ledger.intents import find_intent
from gate.work.publishing import publish_changeset, show_changeset

changeset_command = Typer(help="Publish, verify and accept a commit, one step at a time.")

Id = Annotated[str, Argument(help="A changeset id or prefix.")]
_REPORT_PANEL = "Your own report (stored, not verified)"
Reported = Annotated[list[str] | None, Option(help="Repeatable.", rich_help_panel=_REPORT_PANEL)]
ReportedText = Annotated[str | None, Option(rich_help_panel=_REPORT_PANEL)]
Worktree = Annotated[Path | None, Option(help="Default: the intent's worktree.")]


@changeset_command.command()
def publish(
    ctx: Context,
    summary: Annotated[str | None, Option(help="Default: the commit's subject.")] = None,
    git_ref: Annotated[str | None, Option(metavar="REF", help="The commit. Default: HEAD.")] = None,
    base_ref: Annotated[str | None, Option(metavar="REF", help="The base, for work done on the trunk.")] = None,
    worktree: Worktree = None,
    agent: AgentId = None,
    intent: IntentId = None,
    file: Reported = None,
    symbol: Reported = None,
    contract: Reported = None,
    dependency: Reported = None,
    reported_test: Annotated[list[str] | None, Option(metavar="COMMAND=STATUS", help="Repeatable. Not proof.")] = None,
    decision: ReportedText = None,
    decision_rationale: ReportedText = None,
    provenance_json: ReportedText = None,
) -> None:
    """Publish a commit for an intent."""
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


@changeset_command.command()
def validate(
    ctx: Context,
    id: Id,
    argv: Annotated[list[str] | None, Argument(metavar="[-- ARGV...]", help="A registered check's command.")] = None,
    worktree: Worktree = None,
    timeout_seconds: Annotated[int | None, Option(min=1, help="Ignored: foremerge.toml sets timeouts.")] = None,
) -> None:
    """Run the checks on a changeset. Exits like `verify`."""
    result = validate_changeset(ctx.obj.workspace, _select(ctx, id), argv=argv or (), worktree=worktree)
    verification = result.verification
    ctx.obj.reply(result, lambda console, _: show_verification(console, verification), exit_code_of(verification))


@changeset_command.command()
@with_overrides
def accept(
    ctx: Context,
    id: Id,
    git_ref: Annotated[str | None, Option(metavar="REF", help="Refuse unless this is its commit.")] = None,
    *,
    overrides: Overrides,
) -> None:
    """Verify a changeset and mark it ready to land."""
    accepted = accept_changeset(ctx.obj.workspace, _select(ctx, id), overrides, git_ref=git_ref)
    ctx.obj.reply(accepted, show_acceptance)


@changeset_command.command()
def commit(ctx: Context, id: Id, git_ref: Annotated[str, Option(metavar="REF", help="A ref that has it.")]) -> None:
    """Record that accepted work was merged by hand."""
    from gate.landing.manual import record_commit

    ctx.obj.reply(record_commit(ctx.obj.workspace, _select(ctx, id), git_ref), show_changeset_line)


@changeset_command.command()
def show(ctx: Context, id: Id) -> None:
    """Show a changeset and what it changes."""
    ctx.obj.reply(show_changeset(ctx.obj.workspace, id), show_changeset_detail)


@changeset_command.command()
def attempts(ctx: Context, id: Id, limit: Limit = 20) -> None:
    """List a changeset's verifications, newest first."""
    found = list_attempts(ctx.obj.workspace, id, limit)
    ctx.obj.reply(found, lambda console, _: show_log(console, [each.verification for each in found]))


def _select(ctx: Context, id: str) -> str:
    """Return the changeset's full id, and show its agent's conflicts and messages with the reply."""
    ledger = ctx.obj.workspace.ledger
    changeset = get_changeset(ledger, id)
    ctx.obj.agent_id = find_intent(ledger, changeset.intent_id).agent_id
    return changeset.id

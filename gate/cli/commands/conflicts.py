from typing import Annotated

from typer import Argument, Option, Typer

from checks.text import count
from gate.cli.app import Context
from gate.cli.console import Console, Styled
from gate.cli.options import Limit
from gate.cli.plan_options import AgentId, Scopes, scopes_from
from gate.cli.views.notices import severity
from gate.cli.views.plans import moment, show_conflicts
from gate.ledger.conflicts import Conflict, Detection
from gate.work.conflict_check import ConflictReport, check_conflicts
from gate.work.resolution import list_conflicts, list_detections, resolve_conflict

PANEL = "Plans"
app = Typer(help="See and resolve the clashes between plans.")

ConflictId = Annotated[str, Argument(help="An id or its start.")]


@app.command()
def check(
    ctx: Context,
    intent_id: Annotated[str | None, Option(metavar="ID", help="Default: this worktree's.")] = None,
    intent: Annotated[str | None, Option(metavar="TEXT", help="The summary of a plan to try out.")] = None,
    scope: Scopes = None,
    agent: AgentId = None,
) -> None:
    """Show an intent's open conflicts, or try out a plan without publishing it."""
    report = check_conflicts(
        ctx.obj.workspace,
        intent_id=intent_id,
        intent=intent,
        scopes=scopes_from(scope),
        agent_id=ctx.obj.acting_as(agent),
    )
    ctx.obj.reply(report, _show_report, shown={conflict.id for conflict in report.conflicts})


@app.command("list")
def list_(
    ctx: Context,
    status: Annotated[str | None, Option(help="Only in this state. OPEN includes COORDINATING.")] = None,
    intent: Annotated[str | None, Option(metavar="ID", help="Only this intent's.")] = None,
    limit: Limit = 100,
) -> None:
    """List conflicts, the open ones first."""
    conflicts = list_conflicts(ctx.obj.workspace, status=status, intent_id=intent, limit=limit)
    ctx.obj.reply(conflicts, _show_list, shown={conflict.id for conflict in conflicts})


@app.command()
def resolve(
    ctx: Context,
    conflict: ConflictId,
    resolution: Annotated[str, Option(help="What was decided.")],
    rationale: Annotated[str, Option(help="Why that settles it.")],
    agent: AgentId = None,
) -> None:
    """Put on record how a conflict was settled. Either party can, and the other is told."""
    resolved = resolve_conflict(ctx.obj.workspace, conflict, resolution, rationale, agent_id=ctx.obj.acting_as(agent))
    ctx.obj.reply(resolved, lambda console, _: show_conflicts(console, [resolved]))


@app.command()
def detections(ctx: Context, conflict: ConflictId, limit: Limit = 100) -> None:
    """Show each time that a conflict was found or changed, newest first."""
    ctx.obj.reply(list_detections(ctx.obj.workspace, conflict, limit), _show_detections)


def _show_report(console: Console, report: ConflictReport) -> None:
    _show_list(console, report.conflicts)
    if report.ephemeral:
        console.say(
            Styled(f"Held against {count(report.checked_intents, 'related intent')}. Nothing was stored.", "dim")
        )
    elif report.blocking:
        settle = f"foremerge conflicts resolve {report.conflicts[0].id} --resolution TEXT --rationale TEXT"
        console.say(Styled("Next:", "bold"), "Settle it with the other agent, then:", settle)


def _show_list(console: Console, conflicts: list[Conflict]) -> None:
    show_conflicts(console, conflicts)
    if not conflicts:
        console.say("No conflicts.")


def _show_detections(console: Console, found: list[Detection]) -> None:
    console.table([moment(each.detected_at), severity(each.severity), each.explanation] for each in found)

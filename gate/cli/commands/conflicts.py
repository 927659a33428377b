"""The commands for conflicts between intents: `conflicts` and `assess`."""

from typing import Annotated

from typer import Argument, Option, Typer

from checks.hints import resolve_command
from checks.text import count
from gate.cli.console import Console, Styled
from gate.cli.options import AgentId, Context, IntentId, Limit, Scopes, scopes_from
from gate.cli.views.cells import brief, coloured, format_timestamp
from gate.cli.views.intents import show_conflicts
from gate.ledger.assessments import Assessment
from gate.ledger.conflicts import Conflict, Detection
from gate.work.assessments import list_assessments, record_assessment
from gate.work.conflict_check import ConflictReport, check_conflicts
from gate.work.resolution import list_conflicts, list_detections, resolve_conflict

conflicts_command = Typer(help="Find and resolve conflicts between intents.")

ConflictId = Annotated[str, Argument(help="A conflict id or prefix.")]


@conflicts_command.command()
def check(
    ctx: Context,
    intent_id: Annotated[str | None, Option(metavar="ID", help="Default: this worktree's.")] = None,
    intent: Annotated[str | None, Option(metavar="TEXT", help="The summary of an intent to test.")] = None,
    scope: Scopes = None,
    agent: AgentId = None,
) -> None:
    """Show an intent's conflicts, or test an unpublished intent."""
    scopes = scopes_from(scope)
    agent = ctx.obj.acting_as(agent)
    report = check_conflicts(ctx.obj.workspace, intent_id=intent_id, intent=intent, scopes=scopes, agent_id=agent)
    ctx.obj.reply(report, _show_report, shown={conflict.id for conflict in report.conflicts})


@conflicts_command.command("list")
def list_(
    ctx: Context,
    status: Annotated[str | None, Option(help="Only in this state. OPEN includes COORDINATING.")] = None,
    intent: Annotated[str | None, Option(metavar="ID", help="Only this intent's.")] = None,
    limit: Limit = 100,
) -> None:
    """List conflicts, the open ones first."""
    conflicts = list_conflicts(ctx.obj.workspace, status=status, intent_id=intent, limit=limit)
    ctx.obj.reply(conflicts, _show_list, shown={conflict.id for conflict in conflicts})


@conflicts_command.command()
def resolve(
    ctx: Context,
    conflict: ConflictId,
    resolution: Annotated[str, Option(help="What was decided.")],
    rationale: Annotated[str, Option(help="Why that resolves it.")],
    agent: AgentId = None,
) -> None:
    """Record how a conflict was resolved, and tell the other agent."""
    resolved = resolve_conflict(ctx.obj.workspace, conflict, resolution, rationale, agent_id=ctx.obj.acting_as(agent))
    ctx.obj.reply(resolved, lambda console, _: show_conflicts(console, [resolved]))


@conflicts_command.command()
def detections(ctx: Context, conflict: ConflictId, limit: Limit = 100) -> None:
    """Show a conflict's history, newest first."""
    ctx.obj.reply(list_detections(ctx.obj.workspace, conflict, limit), _show_detections)


def _show_report(console: Console, report: ConflictReport) -> None:
    _show_list(console, report.conflicts)
    if report.ephemeral:
        console.say(Styled(f"Compared with {count(report.checked_intents, 'related intent')}; nothing stored.", "dim"))
    elif report.blocking:
        resolve = resolve_command(report.conflicts[0].id).line
        console.next_step(f"Agree with the other agent, then run: {resolve}")


def _show_list(console: Console, conflicts: list[Conflict]) -> None:
    show_conflicts(console, conflicts)
    if not conflicts:
        console.say("No conflicts.")


def _show_detections(console: Console, found: list[Detection]) -> None:
    console.table([format_timestamp(each.detected_at), coloured(each.severity), each.explanation] for each in found)


assess_command = Typer(help="Record how another intent affects yours.")


@assess_command.command()
def record(
    ctx: Context,
    related_intent_id: Annotated[str, Option(metavar="ID", help="The other intent.")],
    verdict: Annotated[str, Option(help="conflicts, compatible, duplicate or depends_on.")],
    rationale: Annotated[str, Option(help="Why.")],
    action: Annotated[str, Option(help="proceeding, rescoping, waiting or abandoning.")],
    agent: AgentId = None,
    intent: IntentId = None,
) -> None:
    """Assess another intent. This resolves no conflict."""
    ids = {"agent_id": ctx.obj.acting_as(agent), "intent_id": intent}
    assessment = record_assessment(ctx.obj.workspace, related_intent_id, verdict, rationale, action, **ids)
    ctx.obj.reply(assessment, lambda console, _: _show_assessments(console, [assessment]))


@assess_command.command("list")
def list_assessed(ctx: Context, intent: IntentId = None, limit: Limit = 100) -> None:
    """List an intent's assessments, newest first."""
    ctx.obj.reply(list_assessments(ctx.obj.workspace, intent, limit), _show_assessments)


def _show_assessments(console: Console, found: list[Assessment]) -> None:
    rows = ([each.id, each.related_intent_id, each.verdict, each.action, brief(each.rationale)] for each in found)
    console.table(rows, ["ID", "RELATED INTENT", "VERDICT", "ACTION", "RATIONALE"])

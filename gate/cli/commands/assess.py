from typing import Annotated

from typer import Option, Typer

from gate.cli.console import Console
from gate.cli.options import AgentId, Context, IntentId, Limit
from gate.cli.views.intents import brief
from gate.ledger.assessments import Assessment
from gate.work.assessments import list_assessments, record_assessment

app = Typer(help="Record how another intent affects yours.")


@app.command()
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
    ctx.obj.reply(assessment, lambda console, _: _show(console, [assessment]))


@app.command("list")
def list_(ctx: Context, intent: IntentId = None, limit: Limit = 100) -> None:
    """List an intent's assessments, newest first."""
    ctx.obj.reply(list_assessments(ctx.obj.workspace, intent, limit), _show)


def _show(console: Console, found: list[Assessment]) -> None:
    rows = ([each.id, each.related_intent_id, each.verdict, each.action, brief(each.rationale)] for each in found)
    console.table(rows, ["ID", "RELATED INTENT", "VERDICT", "ACTION", "RATIONALE"])

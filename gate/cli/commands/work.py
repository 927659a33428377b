import sys
from itertools import islice
from typing import Annotated

from typer import Argument, Option, Typer

from gate.cli.console import Console, Styled
from gate.cli.options import AgentId, Context, IntentArgument, IntentId, Limit, Reason, scopes_from
from gate.cli.views.intents import brief, moment, show_claims, show_conflicts, show_intent_line
from gate.conflicts.scopes import parse_scope
from gate.documents import success, to_json
from gate.ledger.events import Event
from gate.work.claims import Claimed, claim_work
from gate.work.ownership import adopt_work, start_work
from gate.work.queries import Work, query_work, watch_events

app = Typer(help="Claim, start, find, adopt and discard intents.")


@app.command()
def claim(
    ctx: Context,
    scope: Annotated[list[str], Option(metavar="KIND:KEY", help="Repeatable.")],
    reason: Annotated[str | None, Option(help="Why.")] = None,
    lease_seconds: Annotated[int, Option(help="How long it lasts. Claim again to renew it.")] = 3600,
    agent: AgentId = None,
    intent: IntentId = None,
) -> None:
    """Tell others that you are working on a scope. Locks nothing."""
    scopes = scopes_from(scope)
    agent = ctx.obj.acting_as(agent)
    claimed = claim_work(
        ctx.obj.workspace, scopes, agent_id=agent, intent_id=intent, reason=reason, lease_seconds=lease_seconds
    )
    ctx.obj.reply(claimed, _show_claimed, shown={conflict.id for conflict in claimed.warnings})


@app.command()
def start(ctx: Context, intent: IntentArgument = None, agent: AgentId = None) -> None:
    """Mark an intent as in progress."""
    ctx.obj.reply(start_work(ctx.obj.workspace, intent, agent_id=ctx.obj.acting_as(agent)), show_intent_line)


@app.command()
def adopt(
    ctx: Context, intent: Annotated[str, Argument(help="An id or prefix.")], reason: Reason, agent: AgentId = None
) -> None:
    """Take over the intent of an agent that has stopped."""
    ctx.obj.reply(adopt_work(ctx.obj.workspace, intent, reason, agent_id=ctx.obj.acting_as(agent)), show_intent_line)


@app.command()
def discard(
    ctx: Context,
    reason: Reason,
    intent: IntentArgument = None,
    landed: Annotated[str | None, Option(metavar="REF", help="The work was merged into this ref by hand.")] = None,
    agent: AgentId = None,
) -> None:
    """Discard an intent with its claims and conflicts.

    Changes no commit or file. INTENT can also be a changeset that its target dropped; any worktree can discard that.
    """
    from gate.landing.discard import discard_work

    discarded = discard_work(ctx.obj.workspace, intent, reason, agent_id=ctx.obj.acting_as(agent), landed_ref=landed)
    ctx.obj.reply(discarded, show_intent_line)


@app.command()
def query(
    ctx: Context,
    agent: Annotated[str | None, Option(metavar="ID", help="Only this agent's.")] = None,
    status: Annotated[str | None, Option(help="Only in this state.")] = None,
    scope: Annotated[str | None, Option(metavar="KIND:KEY", help="Only open intents overlapping this.")] = None,
    limit: Limit = 50,
) -> None:
    """List intents, newest first."""
    wanted = parse_scope(scope) if scope is not None else None
    ctx.obj.reply(query_work(ctx.obj.workspace, agent_id=agent, status=status, scope=wanted, limit=limit), _show_work)


@app.command()
def watch(
    ctx: Context,
    after_seq: Annotated[int | None, Option(help="Start after this event. Default: from now.")] = None,
    count: Annotated[int | None, Option(min=1, max=sys.maxsize, help="Stop after this many events.")] = None,
) -> None:
    """Print events as they happen, until Ctrl-C.

    With --json, each event is one JSON document on its own line.
    """
    for event in islice(watch_events(ctx.obj.workspace, after_seq), count):
        if ctx.obj.json:
            print(to_json(success(event)), flush=True)
        else:
            _show_event(Console(sys.stdout), event)


def _show_claimed(console: Console, claimed: Claimed) -> None:
    show_claims(console, claimed.claims)
    show_conflicts(console, claimed.warnings)


def _show_work(console: Console, found: list[Work]) -> None:
    rows = []
    for work in found:
        conflicts = str(work.open_conflicts or "")
        rows.append([work.intent.id, work.intent.status, work.agent.name, conflicts, brief(work.intent.summary)])
    console.table(rows, ["INTENT", "STATE", "AGENT", "CONFLICTS", "SUMMARY"], empty="No matching intents.")


def _show_event(console: Console, event: Event) -> None:
    fields = ("name", "summary", "severity", "kind", "verdict", "reason", "resolution", "message")
    details = " ".join(str(event.payload[name]) for name in fields if event.payload.get(name))
    console.say(Styled(moment(event.at), "dim"), event.kind, event.subject, brief(details, 80))

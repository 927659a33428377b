"""The commands for planned work: `intent` and `work`."""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from gate.cli.console import Console, Styled
from gate.cli.options import AgentId, Context, IntentArgument, IntentId, Limit, Reason, Scopes, json_from, scopes_from
from gate.cli.views.cells import brief, format_timestamp
from gate.cli.views.intents import show_claims, show_conflicts, show_intent, show_intent_line
from gate.conflicts.scopes import parse_scope
from gate.documents import success, to_json
from gate.ledger.events import Event
from gate.work.callers import named_intent
from gate.work.claims import Claimed, claim_work
from gate.work.declaring import Published, publish_intent, revise_intent
from gate.work.ownership import adopt_work, start_work
from gate.work.queries import Work, query_work, watch_events

intent_command = Typer(help="Declare planned work, and see what it conflicts with.")

DependsOn = Annotated[list[str] | None, Option(metavar="ID", help="An intent that must be accepted first. Repeatable.")]

_MAX_SHOWN = 10


@intent_command.command()
def publish(
    ctx: Context,
    summary: Annotated[str, Option(help="The planned work, in one sentence.")],
    scope: Scopes = None,
    depends_on: DependsOn = None,
    task: Annotated[str | None, Option(help="Its task. Default: the branch's name.")] = None,
    rationale: Annotated[str | None, Option(help="Why you chose this approach.")] = None,
    metadata_json: Annotated[str | None, Option(help="A JSON object, stored with it.")] = None,
    agent: AgentId = None,
    worktree: Annotated[Path | None, Option(help="Where it will be done. Default: the agent's worktree.")] = None,
) -> None:
    """Declare an intent before you edit."""
    published = publish_intent(
        ctx.obj.workspace,
        summary,
        scopes_from(scope),
        agent_id=ctx.obj.acting_as(agent),
        task=task,
        rationale=rationale,
        depends_on=depends_on or (),
        metadata=json_from("--metadata-json", metadata_json),
        worktree=worktree,
    )
    _reply_published(ctx, published)


@intent_command.command()
def revise(
    ctx: Context,
    intent: IntentArgument = None,
    summary: Annotated[str | None, Option(help="The new summary.")] = None,
    scope: Scopes = None,
    depends_on: DependsOn = None,
    drop_dependency: Annotated[list[str] | None, Option(metavar="ID", help="Remove one. Repeatable.")] = None,
    agent: AgentId = None,
) -> None:
    """Change an intent. New scopes replace all earlier ones."""
    published = revise_intent(
        ctx.obj.workspace,
        intent,
        agent_id=ctx.obj.acting_as(agent),
        summary=summary,
        scopes=scopes_from(scope) or None,
        depends_on=depends_on or (),
        drop_dependencies=drop_dependency or (),
    )
    _reply_published(ctx, published)


@intent_command.command()
def show(ctx: Context, intent: IntentArgument = None) -> None:
    """Show an intent."""
    ctx.obj.reply(named_intent(ctx.obj.workspace, intent), show_intent)


def _reply_published(ctx: Context, published: Published) -> None:
    ctx.obj.agent_id = published.intent.agent_id
    ctx.obj.reply(published, _show_published, shown={conflict.id for conflict in published.conflicts})


def _show_published(console: Console, published: Published) -> None:
    show_intent_line(console, published.intent)
    show_conflicts(console, published.conflicts[:_MAX_SHOWN])
    if (more := (published.intent.open_conflicts or {})["count"] - _MAX_SHOWN) > 0:
        console.say(f"And {more} more: `foremerge conflicts list --intent {published.intent.id}`")
    console.notes(*published.warnings)
    console.say("" if published.conflicts else "No conflicts.", Styled("Next:", "bold"), published.next)


RequiredIntent = Annotated[str, Argument(help="An id or prefix.")]
work_command = Typer(help="Claim, start, find, adopt and discard intents.")


@work_command.command()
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


@work_command.command()
def start(ctx: Context, intent: IntentArgument = None, agent: AgentId = None) -> None:
    """Mark an intent as in progress."""
    ctx.obj.reply(start_work(ctx.obj.workspace, intent, agent_id=ctx.obj.acting_as(agent)), show_intent_line)


@work_command.command()
def adopt(ctx: Context, intent: RequiredIntent, reason: Reason, agent: AgentId = None) -> None:
    """Take over the intent of an agent that has stopped."""
    ctx.obj.reply(adopt_work(ctx.obj.workspace, intent, reason, agent_id=ctx.obj.acting_as(agent)), show_intent_line)


@work_command.command()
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
    from gate.landing.manual import discard_work

    discarded = discard_work(ctx.obj.workspace, intent, reason, agent_id=ctx.obj.acting_as(agent), landed_ref=landed)
    ctx.obj.reply(discarded, show_intent_line)


@work_command.command()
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


@work_command.command()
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
    console.say(Styled(format_timestamp(event.at), "dim"), event.kind, event.subject, brief(details, 80))

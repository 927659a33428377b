from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from gate.cli.console import Console, Styled
from gate.cli.options import AgentId, Context, IntentArgument, Scopes, json_from, scopes_from
from gate.cli.views.intents import show_conflicts, show_intent, show_intent_line
from gate.work.callers import named_intent
from gate.work.declaring import Published, publish_intent, revise_intent

app = Typer(help="Declare planned work, and see what it conflicts with.")

DependsOn = Annotated[list[str] | None, Option(metavar="ID", help="An intent that must be accepted first. Repeatable.")]

_MAX_SHOWN = 10


@app.command()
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
    _reply(ctx, published)


@app.command()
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
    _reply(ctx, published)


@app.command()
def show(ctx: Context, intent: IntentArgument = None) -> None:
    """Show an intent."""
    ctx.obj.reply(named_intent(ctx.obj.workspace, intent), show_intent)


def _reply(ctx: Context, published: Published) -> None:
    ctx.obj.agent_id = published.intent.agent_id
    ctx.obj.reply(published, _show_published, shown={conflict.id for conflict in published.conflicts})


def _show_published(console: Console, published: Published) -> None:
    show_intent_line(console, published.intent)
    show_conflicts(console, published.conflicts[:_MAX_SHOWN])
    if (more := (published.intent.open_conflicts or {})["count"] - _MAX_SHOWN) > 0:
        console.say(f"And {more} more: `foremerge conflicts list --intent {published.intent.id}`")
    console.notes(*published.warnings)
    console.say("" if published.conflicts else "No conflicts.", Styled("Next:", "bold"), published.next)

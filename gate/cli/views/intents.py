"""Intents, conflicts and claims as text."""

from collections.abc import Iterable

from checks.text import format_list
from gate.cli.console import Console, Styled
from gate.cli.views.cells import brief, coloured, format_timestamp
from gate.ledger.claims import Claim
from gate.ledger.conflicts import Conflict
from gate.ledger.intents import Intent


def show_intent_line(console: Console, intent: Intent) -> None:
    where = f"{intent.agent_name} on {intent.branch}" if intent.branch else intent.agent_name
    console.say(Styled(intent.status, "bold"), brief(intent.summary, 100), Styled(f"({where}) [{intent.id}]", "dim"))


def show_intent(console: Console, intent: Intent) -> None:
    show_intent_line(console, intent)
    facts = {
        "summary": intent.summary if intent.summary != brief(intent.summary, 100) else None,
        "task": intent.task,
        "rationale": intent.rationale,
        "scopes": [str(scope) for scope in intent.scopes],
        "depends on": intent.depends_on,
        "worktree": intent.worktree,
        "target": intent.target,
        "conflicts": format_list((intent.open_conflicts or {}).get("ids", [])),
    }
    console.facts(facts)


def show_conflicts(console: Console, conflicts: Iterable[Conflict]) -> None:
    for conflict in conflicts:
        state = "" if conflict.status == "OPEN" else f"({conflict.status})"
        console.say(coloured(conflict.severity), conflict.kind, state, Styled(f"[{conflict.id}]", "dim"))
        console.say(" ", conflict.explanation)
        if decision := conflict.decision:
            console.say(Styled("  Decided:", "dim"), brief(f"{decision['resolution']} ({decision['rationale']})", 300))
        else:
            console.say(Styled("  Suggestion:", "dim"), conflict.suggestion)


def show_claims(console: Console, claims: Iterable[Claim]) -> None:
    rows = ([each.on.name, each.agent_name, format_timestamp(each.expires_at)] for each in claims)
    console.table(rows, ["CLAIM", "AGENT", "UNTIL (UTC)"])

"""Agents, intents, claims and conflicts as text, for `status`."""

from checks.text import count, format_list
from gate.cli.console import Cell, Console, Styled
from gate.cli.views.cells import brief, coloured
from gate.cli.views.conditions import conflicts_cell, show_needs, state_cell, verdict_cell
from gate.cli.views.intents import show_claims
from gate.reports.status import FleetStatus, WorkLine, WorktreeLine

MAX_SHOWN = 5


def show_status(console: Console, status: FleetStatus) -> None:
    lines: list[WorkLine | WorktreeLine] = [*status.work, *status.worktrees_without_intent]
    if not status.agents and not lines:
        console.say("No work yet. `foremerge task NAME PROMPT` starts an agent; `foremerge verify` checks a commit.")
        return
    lines.sort(key=lambda line: line.condition.urgency)
    show_needs(console, [line.condition for line in lines], status.uncompared_pairs)
    if status.more_need_person:
        console.notes("More work needs a person. Raise --limit to see it.")
    states = ", ".join(f"{number} {state}" for state, number in status.live_intents.items())
    console.say(Styled(count(sum(status.live_intents.values()), "live intent"), "bold"), states and f"({states})")
    if lines:
        console.table(map(_row, lines), ["NAME", "STATE", "VERDICT", "CONFLICTS", "INTENT", "AGENT", "SUMMARY"])
    working = {line.agent_id for line in status.work}
    if others := [agent.name for agent in status.agents if agent.id not in working]:
        console.say(Styled("Other agents:", "dim"), format_list(others))
    if status.claims:
        console.say()
        console.say(Styled(count(status.live_claims, "claim"), "bold"))
        show_claims(console, status.claims[:MAX_SHOWN])
    if status.conflicts:
        severities = ", ".join(f"{number} {word}" for word, number in status.open_conflicts.items())
        console.say()
        console.say(Styled(count(sum(status.open_conflicts.values()), "open conflict"), "bold"), f"({severities})")
        rows: list[list[Cell]] = []
        for each in status.conflicts[:MAX_SHOWN]:
            agents = brief(" and ".join(party["agent"] for party in each.parties), 40)
            scope = brief(each.scope["key"], 40) if each.scope else ""
            rows.append([each.id, coloured(each.severity), each.kind, agents, scope])
        console.table(rows)


def _row(line: WorkLine | WorktreeLine) -> list[Cell]:
    last, condition = line.last_verification, line.condition
    verdict = verdict_cell(last.verdict, is_stale=condition.stale) if last else ""
    row: list[Cell] = [brief(condition.name, 40), state_cell(condition), verdict, conflicts_cell(condition)]
    if isinstance(line, WorktreeLine):
        return [*row, "", "", ""]
    return [*row, line.intent_id, brief(line.agent, 24), brief(line.summary, 40)]

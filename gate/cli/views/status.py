"""Agents, intents, claims and conflicts as text, for `status`."""

from checks.text import count, format_list
from gate.cli.console import Cell, Console, Styled
from gate.cli.views.intents import brief, show_claims
from gate.cli.views.notices import severity
from gate.cli.views.verification import coloured
from gate.reports.status import FleetStatus, WorkLine

MAX_SHOWN = 5


def show_status(console: Console, status: FleetStatus) -> None:
    if not status.agents:
        console.say("No work yet. `foremerge intent publish` declares work; `foremerge verify` checks a commit.")
        return
    states = ", ".join(f"{number} {state}" for state, number in status.live_intents.items())
    console.say(Styled(count(sum(status.live_intents.values()), "live intent"), "bold"), states and f"({states})")
    if status.work:
        console.table(map(_row, status.work), ["INTENT", "STATE", "AGENT", "LAST VERDICT", "CONFLICTS", "SUMMARY"])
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
            rows.append([each.id, severity(each.severity), each.kind, agents, scope])
        console.table(rows)


def _row(line: WorkLine) -> list[Cell]:
    last = line.last_verification
    verdict = coloured(last.verdict)._replace(text=f"{last.verdict} {last.commit[:8]}") if last else ""
    conflicts = str(line.open_conflicts or "")
    return [line.intent_id, line.status, brief(line.agent, 24), verdict, conflicts, brief(line.summary, 40)]

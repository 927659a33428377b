"""What acceptance asks beyond a verdict: no open HIGH conflict, and every dependency accepted."""

from checks.errors import GateError
from checks.text import count
from gate.acceptance.changesets import Changeset
from gate.acceptance.policy import Overrides
from gate.acceptance.verdicts import Verification
from gate.coordination.conflicts import close, conflicts_from, open_rows
from gate.coordination.intents import same_line_of_work
from gate.coordination.lifecycle import ACCEPTED_OR_LATER, UNACCEPTED
from gate.coordination.records import MAX_LISTED, load_intents
from gate.ledger.store import Ledger

_FLAG = "allow_high_conflicts"


def require_clear(ledger: Ledger, changeset: Changeset, verification: Verification, overrides: Overrides) -> list[str]:
    """Raise the refusal, or return the override that it took. Call it in the transaction that accepts."""
    if changeset.status in ACCEPTED_OR_LATER:  # it was clear then, and what clashes with it now is the latecomer's
        return [_FLAG] if overrides.reason and changeset.override and _FLAG in changeset.override["flags"] else []
    intent, *others = same_line_of_work(ledger, changeset.intent_id)
    # The commit holds the work of its agent's earlier plans on this branch too.
    earlier = [each for each in others if each["agent_id"] == intent["agent_id"] and each["seq"] < intent["seq"]]
    plans = [intent, *(each for each in earlier if each["status"] in UNACCEPTED)]
    high = {row["id"]: row for plan in plans for row in open_rows(ledger, plan["id"]) if row["severity"] == "HIGH"}
    if high and not overrides.allow_high_conflicts:
        conflicts = conflicts_from(ledger, list(high.values())[:MAX_LISTED])
        raise GateError(
            "BLOCKING_CONFLICT",
            f"Not accepted: {count(len(high), 'HIGH conflict')} open",
            "Settle it with the other agent, and put that on record: "
            f"foremerge conflicts resolve {conflicts[0].id} --resolution TEXT --rationale TEXT",
            verification=verification,
            conflicts=conflicts,
        )
    _require_dependencies(ledger, intent["depends_on"], verification)
    for id in high:
        close(ledger, id, "OVERRIDDEN", f"{changeset.id} was accepted regardless", overrides.reason or "")
    return [_FLAG] if high else []


def _require_dependencies(ledger: Ledger, depends_on: list[str], verification: Verification) -> None:
    accepted = f"SELECT 1 FROM changesets WHERE intent_id = ? AND +status IN {ACCEPTED_OR_LATER}"
    waiting = [intent for intent in load_intents(ledger, depends_on) if not ledger.row(accepted, intent.id)]
    if waiting:
        first = waiting[0]
        hint = f"Accept again once {first.agent_name}'s work is accepted."
        if first.status == "DISCARDED":
            hint = "If this work can do without it, say so: foremerge intent revise --drop-dependency ID"
        message = f"Not accepted: it depends on {first.id} ({first.summary[:80]!r}), which is {first.status}"
        ids = [intent.id for intent in waiting]
        raise GateError("UNSATISFIED_DEPENDENCY", message, hint, verification=verification, dependencies=ids)

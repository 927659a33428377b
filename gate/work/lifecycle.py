"""Status changes of intents and changesets."""

from checks.errors import GateError
from gate.ledger import changesets, events, intents, statuses
from gate.ledger.store import Ledger, timestamp

# The allowed status changes of a changeset. An intent follows its newest changeset, so it has no such table.
_CHANGESET_MOVES: dict[statuses.Status, tuple[statuses.Status, ...]] = {
    "PROVISIONAL": ("VALIDATED", "ACCEPTED", "SUPERSEDED", "DISCARDED"),
    "VALIDATED": ("PROVISIONAL", "ACCEPTED", "SUPERSEDED", "DISCARDED"),
    "ACCEPTED": ("INTEGRATING", "COMMITTED", "DELIVERED", "SUPERSEDED", "DISCARDED"),
    "INTEGRATING": ("ACCEPTED", "COMMITTED", "DELIVERED"),
    "COMMITTED": ("ACCEPTED", "INTEGRATING", "DELIVERED"),
    "DELIVERED": ("ACCEPTED",),
    "SUPERSEDED": ("PROVISIONAL",),
    "DISCARDED": (),
}


def move_changeset(ledger: Ledger, id: str, status: statuses.Status, **columns: object) -> None:
    """Change a changeset's status and `columns`, record an event, and update its intent's status."""
    with ledger.transaction():
        changeset = changesets.get_changeset(ledger, id)
        before = changeset.status
        if status != before and status not in _CHANGESET_MOVES[before]:
            raise GateError("INVALID_TRANSITION", f"{id} is {before}, and cannot become {status}")
        if status != before or columns:
            changesets.update_changeset(ledger, id, status=status, **columns)
            events.record(ledger, f"changeset.{status.lower()}", id, before=before, **columns)
            follow_changesets(ledger, changeset.intent_id)


def move_intent(ledger: Ledger, id: str, status: statuses.Status, **details: object) -> None:
    with ledger.transaction():
        before = intents.find_intent(ledger, id).status
        if status != before:
            if before == "DISCARDED":
                raise GateError("INVALID_TRANSITION", f"{id} was discarded, and cannot become {status}")
            intents.update_intent(ledger, id, status=status, updated_at=timestamp())
            events.record(ledger, f"intent.{status.lower()}", id, before=before, **details)
            if (before in statuses.LIVE) != (status in statuses.LIVE) or status == "DISCARDED":
                if status in statuses.LIVE:
                    from gate.conflicts.observations import index_intent

                    index_intent(ledger, intents.find_intent(ledger, id))
                else:
                    from gate.conflicts.dismissal import clean_up_intent

                    clean_up_intent(ledger, id, discarded=status == "DISCARDED")


def follow_changesets(ledger: Ledger, intent_id: str) -> None:
    """Give an intent the status of its newest active changeset, preferring an unaccepted one."""
    active = changesets.changesets_of_intent(ledger, intent_id, statuses.ACTIVE_CHANGESET)
    unaccepted = [each for each in active if each.status in statuses.UNACCEPTED]
    if active and intents.find_intent(ledger, intent_id).status != "DISCARDED":
        move_intent(ledger, intent_id, (unaccepted or active)[-1].status)

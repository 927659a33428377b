"""The states that intents and changesets pass through, and the moves between them."""

from typing import Literal, get_args

from checks.errors import GateError
from gate.ledger.events import record
from gate.ledger.store import Ledger, timestamp

Status = Literal[
    "INTENT",
    "CLAIMED",
    "IN_PROGRESS",
    "PROVISIONAL",
    "VALIDATED",
    "ACCEPTED",
    "INTEGRATING",
    "COMMITTED",
    "DELIVERED",
    "DISCARDED",
    "SUPERSEDED",
]
STATUSES: tuple[Status, ...] = get_args(Status)
LANDED: tuple[Status, ...] = ("COMMITTED", "DELIVERED")
ACCEPTED_OR_LATER: tuple[Status, ...] = ("ACCEPTED", "INTEGRATING", *LANDED)
LIVE: tuple[Status, ...] = STATUSES[: STATUSES.index("COMMITTED")]
UNACCEPTED: tuple[Status, ...] = STATUSES[: STATUSES.index("ACCEPTED")]

# An intent follows its newest changeset, so it can step back; a changeset is one commit, and takes only these moves.
_CHANGESET_MOVES: dict[Status, tuple[Status, ...]] = {
    "PROVISIONAL": ("VALIDATED", "ACCEPTED", "SUPERSEDED", "DISCARDED"),
    "VALIDATED": ("PROVISIONAL", "ACCEPTED", "SUPERSEDED", "DISCARDED"),
    "ACCEPTED": ("INTEGRATING", "COMMITTED", "DELIVERED", "SUPERSEDED", "DISCARDED"),
    "INTEGRATING": ("ACCEPTED", "COMMITTED", "DELIVERED"),
    "COMMITTED": ("ACCEPTED", "INTEGRATING", "DELIVERED"),
    "DELIVERED": ("ACCEPTED",),
    "SUPERSEDED": ("PROVISIONAL",),
    "DISCARDED": (),
}


def move_changeset(ledger: Ledger, id: str, status: Status, **columns: object) -> None:
    """Change a changeset's status and `columns`, with an event. Its intent follows."""
    with ledger.transaction():
        changeset = ledger.find("changesets", "chg", id)
        before = changeset["status"]
        if status != before and status not in _CHANGESET_MOVES[before]:
            raise GateError("INVALID_TRANSITION", f"{id} is {before}, and cannot become {status}")
        if status != before or columns:
            ledger.update("changesets", id, status=status, updated_at=timestamp(), **columns)
            record(ledger, f"changeset.{status.lower()}", id, before=before, **columns)
            follow_changesets(ledger, changeset["intent_id"])


def move_intent(ledger: Ledger, id: str, status: Status, **details: object) -> None:
    with ledger.transaction():
        before = ledger.find("intents", "int", id)["status"]
        if status != before:
            if before == "DISCARDED":
                raise GateError("INVALID_TRANSITION", f"{id} was discarded, and cannot become {status}")
            ledger.update("intents", id, status=status, updated_at=timestamp())
            record(ledger, f"intent.{status.lower()}", id, before=before, **details)
            if (before in LIVE) != (status in LIVE) or status == "DISCARDED":
                from gate.work.transitions import enter, leave

                (enter if status in LIVE else leave)(ledger, id)


def follow_changesets(ledger: Ledger, intent_id: str) -> None:
    """Give an intent the status of its newest changeset that still stands."""
    newest = ledger.row(
        "SELECT status FROM changesets WHERE intent_id = ? AND status NOT IN ('SUPERSEDED', 'DISCARDED')"
        " ORDER BY status IN ('PROVISIONAL', 'VALIDATED') DESC, seq DESC LIMIT 1",
        intent_id,
    )
    if newest and ledger.find("intents", "int", intent_id)["status"] != "DISCARDED":
        move_intent(ledger, intent_id, newest["status"])

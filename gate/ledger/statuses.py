"""The statuses of intents, changesets and conflicts. The tuples are also formatted into SQL."""

from typing import Literal, get_args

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
ACTIVE_CHANGESET: tuple[Status, ...] = ("PROVISIONAL", "VALIDATED", *ACCEPTED_OR_LATER)

ConflictStatus = Literal["OPEN", "COORDINATING", "RESOLVED", "OVERRIDDEN", "DISMISSED"]
OPEN = ("OPEN", "COORDINATING")
SETTLED = ("RESOLVED", "OVERRIDDEN")

UNEXPIRED = "(expires_at IS NULL OR expires_at > strftime('%Y-%m-%dT%H:%M:%fZ'))"
# The plus makes SQLite start from an intent's few conflicts, not from the index of all open ones.
IS_OPEN = f"+conflicts.status IN {OPEN} AND {UNEXPIRED}"

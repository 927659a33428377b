"""The `landings` table: one row for each attempt to land a changeset. The open rows are the merge queue."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gate.ledger.statuses import Status
from gate.ledger.store import Ledger, from_row, new_id, timestamp

State = Literal["waiting", "publishing", "landed", "failed", "proposed"]
"""`publishing` is written just before the target branch is moved, so that a killed landing can be recovered.
`proposed`: the work was pushed to its own branch, for a pull request."""

_WITH_CHANGESETS = "FROM landings JOIN changesets ON changesets.id = changeset_id WHERE state = 'landed'"


class Route(NamedTuple):
    target: str
    remote: str | None = None

    def __str__(self) -> str:
        return f"{self.remote}/{self.target}" if self.remote else self.target

    @property
    def arrived(self) -> Status:
        return "DELIVERED" if self.remote else "COMMITTED"


@dataclass
class Landing:
    changeset_id: str
    target: str
    remote: str | None
    status_before: Status
    id: str = field(default_factory=lambda: new_id("lnd"))
    state: State = "waiting"
    callers: list[str] = field(default_factory=list)
    """The `land` calls that wait for it. Each holds a lock of this name while it runs."""
    protected_because: str | None = None
    """The reason that a person gave to `land` for allowing changes to protected files."""
    base: str | None = None
    """The changeset's base with respect to this target."""
    integration_commit: str | None = None
    old_tip: str | None = None
    new_tip: str | None = None
    """Its batch was checked for moving the target from `old_tip` to this commit."""
    verification_id: str | None = None
    reason: str | None = None
    paths: list[str] = field(default_factory=list)
    message: str | None = None
    at: str = field(default_factory=timestamp)

    @property
    def route(self) -> Route:
        return Route(self.target, self.remote)

    @property
    def is_open(self) -> bool:
        return self.state in ("waiting", "publishing")


def insert(ledger: Ledger, landing: Landing) -> None:
    ledger.insert("landings", **vars(landing))


def update_landing(ledger: Ledger, id: str, **columns: object) -> None:
    ledger.update("landings", id, **columns)


def get_landing(ledger: Ledger, id: str) -> Landing:
    return from_row(Landing, ledger.find("landings", "lnd", id))


def last_landing(ledger: Ledger, changeset_id: str, state: State | None = None) -> Landing | None:
    query = "SELECT * FROM landings WHERE changeset_id = ? AND state = coalesce(?, state) ORDER BY seq DESC LIMIT 1"
    return ledger.first(Landing, query, changeset_id, state)


def has_pull_request(ledger: Ledger, intent_id: str) -> bool:
    """Whether work of this intent has been pushed for a pull request."""
    query = "SELECT 1 FROM landings JOIN changesets ON changesets.id = changeset_id"
    return bool(ledger.column(f"{query} WHERE state = 'proposed' AND intent_id = ? LIMIT 1", intent_id))


def in_state(ledger: Ledger, state: State) -> list[Landing]:
    return ledger.records(Landing, "SELECT * FROM landings WHERE state = ? ORDER BY seq", state)


def landing_commits(ledger: Ledger, commit: str) -> list[str]:
    """Return the merges and squashes with which the queue landed `commit`."""
    query = f"SELECT landings.integration_commit {_WITH_CHANGESETS} AND git_ref = ? AND new_tip IS NOT NULL"
    return ledger.column(query, commit)


def fast_forwards(ledger: Ledger) -> list[tuple[str, str]]:
    """Return the old and new tip of each landing that pushed a changeset's commits unchanged."""
    query = f"SELECT old_tip, git_ref {_WITH_CHANGESETS} AND old_tip NOT NULL AND landings.integration_commit = git_ref"
    return [(row["old_tip"], row["git_ref"]) for row in ledger.rows(query)]


def intents_landed_in(ledger: Ledger, branch: str, target: str) -> list[str]:
    """Return the ids of the intents whose work on `branch` has landed in `target`."""
    return ledger.column(f"SELECT intent_id {_WITH_CHANGESETS} AND branch = ? AND landings.target = ?", branch, target)

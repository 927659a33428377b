"""What must land before a changeset can, and the order that follows from it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gate.git.history import commits_between
from gate.landing.landings import Landing, last_landing
from gate.landing.queue.waivers import Waivers, waivers_of
from gate.landing.routes import target_of
from gate.work.changesets import Changeset, get_changeset
from gate.work.lifecycle import ACCEPTED_OR_LATER, LANDED, LIVE
from gate.workspace import Workspace

_BEST_FIRST = f"status IN {ACCEPTED_OR_LATER} DESC, seq DESC"


class Prerequisites(NamedTuple):
    needed: list[Changeset]
    """It cannot land without these: the work that its intent depends on, and others' unaccepted work in its branch."""
    below: list[Changeset]
    """The accepted or discarded changesets that its branch is stacked on, nearest first."""

    @property
    def beneath(self) -> list[Changeset]:
        """The accepted ones. They go first, under their own names."""
        return [each for each in self.below if each.status != "DISCARDED"]

    @property
    def every(self) -> list[Changeset]:
        return [*self.needed, *self.beneath]


class Entry(NamedTuple):
    """A changeset in the queue."""

    landing: Landing
    changeset: Changeset
    waivers: Waivers
    prerequisites: Prerequisites

    @property
    def name(self) -> str:
        return self.changeset.branch or self.changeset.id


def prerequisites_of(workspace: Workspace, changeset: Changeset) -> Prerequisites:
    ledger, target = workspace.ledger, target_of(workspace, changeset)
    needed = [
        Changeset.from_row(row)
        for intent_id in ledger.find("intents", "int", changeset.intent_id)["depends_on"]
        for row in ledger.rows(
            f"SELECT * FROM changesets WHERE intent_id = ? ORDER BY {_BEST_FIRST} LIMIT 1", intent_id
        )
    ]
    within = [each for each in _within(workspace, changeset) if target_of(workspace, each) == target]
    nearest = {each.intent_id: each for each in reversed(within)}
    needed += [each for each in nearest.values() if _is_unfinished_work_of_another(workspace, each, changeset)]
    # Work that has landed in another branch is as far as it will go.
    needed = [each for each in needed if each.status not in LANDED or target_of(workspace, each) == target]
    return Prerequisites(needed, [each for each in within if each.status in (*ACCEPTED_OR_LATER, "DISCARDED")])


def in_order(workspace: Workspace, landings: Iterable[Landing]) -> list[Entry]:
    """Each behind its prerequisites, and otherwise in the order of the queue as far as `_rank` leaves that."""
    entries = {}
    for landing in landings:
        changeset = get_changeset(workspace.ledger, landing.changeset_id)
        waivers = waivers_of(workspace.ledger, changeset, landing.protected_because)
        entries[changeset.id] = Entry(landing, changeset, waivers, prerequisites_of(workspace, changeset))

    def behind_prerequisites(id: str) -> Iterator[Entry]:
        if entry := entries.pop(id, None):
            for earlier in reversed(entry.prerequisites.every):
                yield from behind_prerequisites(earlier.id)
            yield entry

    ranked = sorted(entries, key=lambda id: _rank(workspace, entries[id]))
    return [entry for id in ranked for entry in behind_prerequisites(id)]


def _rank(workspace: Workspace, entry: Entry) -> tuple[int, str]:
    """What has landed here keeps its order, so that the remote gets the very same commits.

    A repair of the gate goes next, since the rest may need it. What may leave the target red goes last.
    """
    if entry.landing.status_before == "COMMITTED":
        landed = last_landing(workspace.ledger, entry.changeset.id, "landed")
        return 0, landed.at if landed else ""
    return 3 if entry.waivers.may_fail else 1 if entry.waivers.own_registry else 2, ""


def _within(workspace: Workspace, changeset: Changeset) -> list[Changeset]:
    """The changesets of the commits below this one's own, nearest first."""
    commits = commits_between(workspace.repo, changeset.base_ref, changeset.git_ref) if changeset.base_ref else []
    return changesets_of(workspace, commits[1:])


def changesets_of(workspace: Workspace, commits: list[str]) -> list[Changeset]:
    """In the order of `commits`."""
    query = "SELECT changesets.* FROM json_each(?) AS commits JOIN changesets ON git_ref = value ORDER BY commits.key"
    return [Changeset.from_row(row) for row in workspace.ledger.rows(query, commits)] if commits else []


def _is_unfinished_work_of_another(workspace: Workspace, other: Changeset, changeset: Changeset) -> bool:
    if other.intent_id == changeset.intent_id or other.worktree == changeset.worktree:
        return False
    # Not if they have given it up, or had it accepted since, or only verified a commit that was offered here first.
    query = (
        f"SELECT 1 FROM intents WHERE id = ?1 AND status IN {LIVE} AND NOT EXISTS ("
        f"  SELECT 1 FROM changesets WHERE intent_id = ?1 AND created_at >= ?2 AND status IN {ACCEPTED_OR_LATER}"
        "   UNION ALL SELECT 1 FROM changesets WHERE git_ref = ?3 AND (intent_id = ?4 AND created_at <= ?2"
        f"  OR status IN {ACCEPTED_OR_LATER}))"
    )
    return bool(workspace.ledger.row(query, other.intent_id, other.created_at, other.git_ref, changeset.intent_id))

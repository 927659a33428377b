"""What must land before a changeset can, and the order that follows from it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gate.git.history import commits_between
from gate.landing.queue.waivers import Waivers, waivers_of
from gate.landing.routes import target_of
from gate.ledger.changesets import Changeset, changesets_of_commits, changesets_of_intent
from gate.ledger.intents import find_intent, load_intents
from gate.ledger.landings import Landing, last_landing
from gate.ledger.statuses import ACCEPTED_OR_LATER, LANDED, LIVE
from gate.workspace import Workspace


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
    needed = []
    for intent_id in (id for intent in load_intents(ledger, [changeset.intent_id]) for id in intent.depends_on):
        accepted = changesets_of_intent(ledger, intent_id, ACCEPTED_OR_LATER)
        needed += (accepted or changesets_of_intent(ledger, intent_id))[-1:]
    within = [each for each in _within(workspace, changeset) if target_of(workspace, each) == target]
    nearest = {each.intent_id: each for each in reversed(within)}
    needed += [each for each in nearest.values() if _is_unfinished_work_of_another(workspace, each, changeset)]
    # Work that has landed in another branch is as far as it will go.
    needed = [each for each in needed if each.status not in LANDED or target_of(workspace, each) == target]
    return Prerequisites(needed, [each for each in within if each.status in (*ACCEPTED_OR_LATER, "DISCARDED")])


def in_order(workspace: Workspace, landings: Iterable[tuple[Landing, Changeset]]) -> list[Entry]:
    """Each behind its prerequisites, and otherwise in the order of the queue as far as `_rank` leaves that."""
    entries = {}
    for landing, changeset in landings:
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
    return changesets_of_commits(workspace.ledger, commits[1:])


def _is_unfinished_work_of_another(workspace: Workspace, other: Changeset, changeset: Changeset) -> bool:
    if other.intent_id == changeset.intent_id or other.worktree == changeset.worktree:
        return False
    # Not if they have given it up, or had it accepted since, or only verified a commit that was offered here first.
    ledger = workspace.ledger
    if find_intent(ledger, other.intent_id).status not in LIVE:
        return False
    if any(
        each.created_at >= other.created_at for each in changesets_of_intent(ledger, other.intent_id, ACCEPTED_OR_LATER)
    ):
        return False
    return not any(
        each.status in ACCEPTED_OR_LATER
        or (each.intent_id == changeset.intent_id and each.created_at <= other.created_at)
        for each in changesets_of_commits(ledger, [other.git_ref])
    )

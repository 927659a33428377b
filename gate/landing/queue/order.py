"""Finds a changeset's prerequisites, and orders the queue by them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gate.landing.queue.waivers import Waivers, waivers_of
from gate.landing.routes import target_of
from gate.ledger import intents, statuses
from gate.ledger.changesets import Changeset, changesets_of_commits, changesets_of_intent
from gate.ledger.landings import Landing, last_landing
from gate.work.base import commits_of
from gate.workspace import Workspace


class Prerequisites(NamedTuple):
    needed: list[Changeset]
    """It cannot land without these: the work that its intent depends on, and others' unaccepted work in its branch."""
    below: list[Changeset]
    """The accepted or discarded changesets that its branch is stacked on, nearest first."""

    @property
    def every(self) -> list[Changeset]:
        """All that must land first. Accepted work below it lands as its own changeset."""
        return [*self.needed, *(each for each in self.below if each.status != "DISCARDED")]


class Entry(NamedTuple):
    """A changeset in the queue."""

    landing: Landing
    changeset: Changeset
    waivers: Waivers
    prerequisites: Prerequisites

    @property
    def landed_locally(self) -> bool:
        return self.landing.status_before == "COMMITTED"

    @property
    def name(self) -> str:
        return self.changeset.branch or self.changeset.id


def prerequisites_of(workspace: Workspace, changeset: Changeset) -> Prerequisites:
    ledger, target = workspace.ledger, target_of(workspace, changeset)
    needed = []
    for intent_id in (id for intent in intents.load_intents(ledger, [changeset.intent_id]) for id in intent.depends_on):
        accepted = changesets_of_intent(ledger, intent_id, statuses.ACCEPTED_OR_LATER)
        needed += (accepted or changesets_of_intent(ledger, intent_id))[-1:]
    earlier = changesets_of_commits(ledger, commits_of(workspace, changeset)[1:])
    within = [each for each in earlier if target_of(workspace, each) == target]
    nearest = {each.intent_id: each for each in reversed(within)}
    needed += [each for each in nearest.values() if _is_unfinished_work_of_another(workspace, each, changeset)]
    # Work that has landed in another branch will never reach this target.
    needed = [each for each in needed if each.status not in statuses.LANDED or target_of(workspace, each) == target]
    return Prerequisites(needed, [each for each in within if each.status in (*statuses.ACCEPTED_OR_LATER, "DISCARDED")])


def in_order(workspace: Workspace, landings: Iterable[tuple[Landing, Changeset]]) -> list[Entry]:
    """Return the entries sorted by `_rank`, then by queue position, with each after its prerequisites."""
    entries = {}
    for landing, changeset in landings:
        waivers = waivers_of(workspace, changeset, landing.protected_because)
        entries[changeset.id] = Entry(landing, changeset, waivers, prerequisites_of(workspace, changeset))

    def after_prerequisites(id: str) -> Iterator[Entry]:
        if entry := entries.pop(id, None):
            for earlier in reversed(entry.prerequisites.every):
                yield from after_prerequisites(earlier.id)
            yield entry

    ranked = sorted(entries, key=lambda id: _rank(workspace, entries[id]))
    return [entry for id in ranked for entry in after_prerequisites(id)]


def _rank(workspace: Workspace, entry: Entry) -> tuple[int, str]:
    """Return the sort key. Work that landed locally is first, in order, so that the remote gets the same commits.

    Changes to the gate are next, since the rest may need them. Work that may fail checks is last.
    """
    if entry.landed_locally:
        landed = last_landing(workspace.ledger, entry.changeset.id, "landed")
        return 0, landed.at if landed else ""
    if entry.waivers.may_fail:
        return 3, ""
    return (1 if entry.waivers.own_registry else 2), ""


def _is_unfinished_work_of_another(workspace: Workspace, other: Changeset, changeset: Changeset) -> bool:
    if other.intent_id == changeset.intent_id or other.worktree == changeset.worktree:
        return False
    # It is not if its owner has discarded it, had it accepted since, or only verified a commit first published here.
    ledger = workspace.ledger
    if intents.find_intent(ledger, other.intent_id).status not in statuses.LIVE:
        return False
    accepted = changesets_of_intent(ledger, other.intent_id, statuses.ACCEPTED_OR_LATER)
    if any(each.created_at >= other.created_at for each in accepted):
        return False
    return not any(
        each.status in statuses.ACCEPTED_OR_LATER
        or (each.intent_id == changeset.intent_id and each.created_at <= other.created_at)
        for each in changesets_of_commits(ledger, [other.git_ref])
    )

"""Which intents a commit answers for. Their conflicts, dependencies and failures are all held against it.

No new plan, branch, agent or worktree leaves a blocker behind. Work that holds nothing of an intent is free of it.
"""

from typing import NamedTuple

from gate.git.history import commits_between
from gate.git.refs import branch_tips
from gate.git.worktrees import commits_made_on
from gate.ledger.changesets import Changeset, changesets_of_commits, get_changeset
from gate.ledger.intents import (
    Intent,
    adopted_elsewhere,
    earlier_intents,
    find_intent,
    intents_on_branches,
    load_intents,
)
from gate.ledger.statuses import LANDED, UNACCEPTED
from gate.workspace import Workspace


class RelatedIntents(NamedTuple):
    line: list[Intent]
    """Its own intent, and then the earlier ones of its branch."""
    taken_in: list[Intent]
    """Those that its agent has adopted, and those whose unaccepted commits it contains."""

    @property
    def unaccepted(self) -> list[Intent]:
        """Its own comes first, whatever state that is in."""
        own, *others = [*self.line, *self.taken_in]
        return [own, *(each for each in others if each.status in UNACCEPTED)]


def related_intents(workspace: Workspace, changeset_id: str) -> RelatedIntents:
    """Landed intents are left out. Discarded ones are not, since a failure is still a failure."""
    ledger = workspace.ledger
    changeset = get_changeset(ledger, changeset_id)
    own = find_intent(ledger, changeset.intent_id)
    line = [own, *earlier_intents(ledger, own, workspace.trunk.name)]
    ids = set(adopted_elsewhere(ledger, own))
    if commits := _unaccepted_commits(workspace, changeset):
        ids |= _offering(workspace, changeset, commits) | _committing(workspace, changeset, commits)
    others = load_intents(ledger, list(ids - {each.id for each in line}))
    return RelatedIntents(line, [each for each in others if each.status not in LANDED])


def _unaccepted_commits(workspace: Workspace, changeset: Changeset) -> list[str]:
    def above(floors: list[str]) -> list[str]:
        return commits_between(workspace.repo, floors[0], changeset.git_ref, *floors[1:])

    commits = above([changeset.base_ref]) if changeset.base_ref else [changeset.git_ref]
    accepted = [each.git_ref for each in changesets_of_commits(workspace.ledger, commits) if each.accepted_commit]
    return above([changeset.base_ref or accepted[0], *accepted]) if accepted else commits


def _offering(workspace: Workspace, changeset: Changeset, commits: list[str]) -> set[str]:
    """The intents that first offered these commits. One that is only stacked on this branch has no part in them."""
    rows = changesets_of_commits(workspace.ledger, commits, by_age=True)[::-1]
    here = [row for row in rows if row.worktree == changeset.worktree]
    elsewhere = [row for row in {row.git_ref: row for row in rows}.values() if row not in here]
    made_here = commits_made_on(workspace.repo, changeset.branch) if elsewhere and changeset.branch else set()
    return {row.intent_id for row in [*here, *(row for row in elsewhere if row.git_ref not in made_here)]}


def _committing(workspace: Workspace, changeset: Changeset, commits: list[str]) -> set[str]:
    """The intents of the branches that end in one of these commits, though nobody ever verified it."""
    repo, wanted = workspace.repo, set(commits)
    tips = {branch: tip for branch, tip in branch_tips(repo).items() if tip in wanted}
    branches = [branch for branch in tips if branch not in (changeset.branch, workspace.trunk.name)]
    intents = intents_on_branches(workspace.ledger, branches, UNACCEPTED)
    return {each.id for each in intents if each.branch and tips[each.branch] in commits_made_on(repo, each.branch)}

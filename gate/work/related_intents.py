"""Find the intents whose work a commit contains. Their conflicts, dependencies and failures all apply to it.

So a new intent, branch, agent or worktree cannot escape a blocker, and unrelated work is not blocked.
"""

from typing import NamedTuple

from gate.git.git_folder import commits_made_on
from gate.git.history import commits_between
from gate.git.refs import branch_tips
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
from gate.work.base import commits_of
from gate.workspace import Workspace


class RelatedIntents(NamedTuple):
    line: list[Intent]
    """The commit's own intent, and then the earlier intents of its branch."""
    taken_in: list[Intent]
    """The intents that its agent has adopted, and the intents whose unaccepted commits it contains."""

    @property
    def unaccepted(self) -> list[Intent]:
        """Return the commit's own intent, whatever its status, and then the other unaccepted ones."""
        own, *others = [*self.line, *self.taken_in]
        return [own, *(each for each in others if each.status in UNACCEPTED)]


def related_intents(workspace: Workspace, changeset_id: str) -> RelatedIntents:
    """Return a changeset's related intents. Skip landed ones, but not discarded ones, whose failures still count."""
    ledger = workspace.ledger
    changeset = get_changeset(ledger, changeset_id)
    own = find_intent(ledger, changeset.intent_id)
    line = [own, *earlier_intents(ledger, own, workspace.trunk.name)]
    ids = set(adopted_elsewhere(ledger, own))
    if commits := _unaccepted_commits(workspace, changeset):
        ids |= _publishing_intents(workspace, changeset, commits) | _intents_with_tip_in(workspace, changeset, commits)
    others = load_intents(ledger, list(ids - {each.id for each in line}))
    return RelatedIntents(line, [each for each in others if each.status not in LANDED])


def _unaccepted_commits(workspace: Workspace, changeset: Changeset) -> list[str]:
    commits = commits_of(workspace, changeset) if changeset.base_ref else [changeset.git_ref]
    accepted = [each.git_ref for each in changesets_of_commits(workspace.ledger, commits) if each.accepted_commit]
    if not accepted:
        return commits
    return commits_between(workspace.repo, changeset.base_ref or accepted[0], changeset.git_ref, *accepted)


def _publishing_intents(workspace: Workspace, changeset: Changeset, commits: list[str]) -> set[str]:
    """Return the intents that first published these commits. Skip those that are only stacked on this branch."""
    changesets = changesets_of_commits(workspace.ledger, commits, by_age=True)[::-1]
    here = [each for each in changesets if each.worktree == changeset.worktree]
    elsewhere = [each for each in {each.git_ref: each for each in changesets}.values() if each not in here]
    made_here = commits_made_on(workspace.repo, changeset.branch) if elsewhere and changeset.branch else set()
    return {each.intent_id for each in [*here, *(each for each in elsewhere if each.git_ref not in made_here)]}


def _intents_with_tip_in(workspace: Workspace, changeset: Changeset, commits: list[str]) -> set[str]:
    """Return the intents of the branches whose tip is one of these commits, even if it was never verified."""
    repo, wanted = workspace.repo, set(commits)
    tips = {branch: tip for branch, tip in branch_tips(repo).items() if tip in wanted}
    branches = [branch for branch in tips if branch not in (changeset.branch, workspace.trunk.name)]
    intents = intents_on_branches(workspace.ledger, branches, UNACCEPTED)
    return {each.id for each in intents if each.branch and tips[each.branch] in commits_made_on(repo, each.branch)}

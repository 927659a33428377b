"""Which intents a commit answers for. Their conflicts, dependencies and failures are all held against it.

No new plan, branch, agent or worktree leaves a blocker behind. Work that holds nothing of an intent is free of it.
"""

from typing import NamedTuple

from gate.git.history import commits_between
from gate.git.refs import branch_tips
from gate.git.worktrees import commits_made_on
from gate.ledger.store import Row
from gate.work.intents import earlier_plans
from gate.work.lifecycle import LANDED, UNACCEPTED
from gate.workspace import Workspace


class RelatedIntents(NamedTuple):
    line: list[Row]
    """Its own intent, and then the earlier ones of its branch."""
    taken_in: list[Row]
    """Those that its agent has adopted, and those whose unaccepted commits it contains."""

    @property
    def unaccepted(self) -> list[Row]:
        """Its own comes first, whatever state that is in."""
        own, *others = [*self.line, *self.taken_in]
        return [own, *(each for each in others if each["status"] in UNACCEPTED)]


def related_intents(workspace: Workspace, changeset_id: str) -> RelatedIntents:
    """Landed intents are left out. Discarded ones are not, since a failure is still a failure."""
    ledger = workspace.ledger
    changeset = ledger.find("changesets", "chg", changeset_id)
    own = ledger.find("intents", "int", changeset["intent_id"])
    line = [own, *earlier_plans(workspace, own)]
    query = f"SELECT id FROM intents WHERE agent_id = ? AND status IN {UNACCEPTED} AND adopted AND worktree IS NOT ?"
    ids = {row["id"] for row in ledger.rows(query, own["agent_id"], own["worktree"])}
    if commits := _unaccepted_commits(workspace, changeset):
        ids |= _offering(workspace, changeset, commits) | _committing(workspace, changeset, commits)
    query = f"SELECT * FROM intents WHERE id IN (SELECT value FROM json_each(?)) AND +status NOT IN {LANDED}"
    return RelatedIntents(line, ledger.rows(f"{query} ORDER BY seq", list(ids - {each["id"] for each in line})))


def _unaccepted_commits(workspace: Workspace, changeset: Row) -> list[str]:
    def above(floors: list[str]) -> list[str]:
        return commits_between(workspace.repo, floors[0], changeset["git_ref"], *floors[1:])

    commits = above([changeset["base_ref"]]) if changeset["base_ref"] else [changeset["git_ref"]]
    query = "SELECT git_ref FROM json_each(?) JOIN changesets ON git_ref = value WHERE accepted_commit IS NOT NULL"
    accepted = [row["git_ref"] for row in workspace.ledger.rows(query, commits)]
    return above([changeset["base_ref"] or accepted[0], *accepted]) if accepted else commits


def _offering(workspace: Workspace, changeset: Row, commits: list[str]) -> set[str]:
    """The intents that first offered these commits. One that is only stacked on this branch has no part in them."""
    query = "SELECT git_ref, intent_id, worktree FROM json_each(?) JOIN changesets ON git_ref = value ORDER BY seq DESC"
    rows = workspace.ledger.rows(query, commits)
    here = [row for row in rows if row["worktree"] == changeset["worktree"]]
    elsewhere = [row for row in {row["git_ref"]: row for row in rows}.values() if row not in here]
    made_here = commits_made_on(workspace.repo, changeset["branch"]) if elsewhere and changeset["branch"] else set()
    return {row["intent_id"] for row in [*here, *(row for row in elsewhere if row["git_ref"] not in made_here)]}


def _committing(workspace: Workspace, changeset: Row, commits: list[str]) -> set[str]:
    """The intents of the branches that end in one of these commits, though nobody ever verified it."""
    repo, wanted = workspace.repo, set(commits)
    tips = {branch: tip for branch, tip in branch_tips(repo).items() if tip in wanted}
    query = f"SELECT intents.id, branch FROM json_each(?) JOIN intents ON branch = value WHERE +status IN {UNACCEPTED}"
    rows = workspace.ledger.rows(query, list(tips.keys() - {changeset["branch"], workspace.trunk.name}))
    return {row["id"] for row in rows if tips[row["branch"]] in commits_made_on(repo, row["branch"])}

"""How the commits beneath some work stand to its target: landed there already, or lacking."""

import shlex

from gate.git.history import commits_between
from gate.landing.landings import Route, base_of, last_landing
from gate.landing.proof.delivery import trace
from gate.ledger.changesets import Changeset, changesets_of_commits
from gate.ledger.statuses import ACCEPTED_OR_LATER
from gate.workspace import Workspace


def landing_commit_of(workspace: Workspace, changeset: Changeset) -> str | None:
    landed = last_landing(workspace.ledger, changeset.id, "landed")
    return workspace.repo.resolve(landed.integration_commit) if landed and landed.integration_commit else None


def was_landed_in(workspace: Workspace, changeset: Changeset, tip: str) -> bool:
    commit = landing_commit_of(workspace, changeset)
    return commit is not None and workspace.repo.is_ancestor(commit, tip)


def has_had(workspace: Workspace, changeset: Changeset, tip: str) -> bool:
    """Whether the changeset has reached `tip`, whatever became of it there."""
    if was_landed_in(workspace, changeset, tip):
        return True
    return trace(workspace, base_of(workspace.ledger, changeset), changeset.git_ref, tip).state != "absent"


def past_landed_work(workspace: Workspace, base: str, commit: str, tip: str) -> str:
    """The last accepted commit of `base..commit` that `tip` has had, as by a squash, or else `base`."""
    repo = workspace.repo
    for each in changesets_of_commits(workspace.ledger, commits_between(repo, base, commit)):
        is_candidate = each.status in (*ACCEPTED_OR_LATER, "DISCARDED") and repo.is_ancestor(base, each.git_ref)
        if is_candidate and has_had(workspace, each, tip):
            return each.git_ref
    return base


def is_unpushed(workspace: Workspace, route: Route, tip: str, base: str) -> bool:
    """Whether `base` is in the local branch, and not in the remote's `tip`."""
    repo = workspace.repo
    local = repo.branch_tip(route.target) if route.remote else None
    return local is not None and not repo.is_ancestor(base, tip) and repo.is_ancestor(base, local)


def first_step(workspace: Workspace, route: Route, tip: str, base: str) -> str | None:
    """For work on `base` that clashes with `tip`. None where a plain rebase will do.

    That would change nothing above unpushed commits, and would make dropped ones the work's own.
    """
    if workspace.repo.is_ancestor(base, tip):
        return None
    if is_unpushed(workspace, route, tip, base):
        return f"Push or land {route.target}'s own commits first"
    return f"Rebase its own commits alone, with `git rebase --onto {shlex.quote(str(route))} {base[:12]}`"

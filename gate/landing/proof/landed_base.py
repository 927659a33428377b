"""Moves a base past the work below it that has landed already."""

from collections.abc import Container

from gate.git.history import commits_between
from gate.landing.proof.delivery import ever_landed
from gate.ledger.changesets import changesets_of_commits
from gate.ledger.statuses import ACCEPTED_OR_LATER
from gate.workspace import Workspace


def skip_landed_work(workspace: Workspace, base: str, commit: str, tip: str, merged: Container[str] = ()) -> str:
    """Return the newest accepted commit in `base..commit` that has reached `tip`, or else `base`.

    Work that landed as a squash would otherwise conflict with its own commits. `merged` has the ids of changesets
    that are known to be in `tip`.
    """
    repo = workspace.repo
    for each in changesets_of_commits(workspace.ledger, commits_between(repo, base, commit)):
        if each.status not in (*ACCEPTED_OR_LATER, "DISCARDED") or not repo.is_ancestor(base, each.git_ref):
            continue
        if each.id in merged or ever_landed(workspace, each, tip):
            return each.git_ref
    return base

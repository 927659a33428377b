"""Advice for work that conflicts with its target when a plain rebase would not help."""

import shlex

from gate.ledger.landings import Route
from gate.workspace import Workspace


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

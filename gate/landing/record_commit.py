"""`changeset commit`: records that somebody merged accepted work by hand, once its content is proven to be there."""

from checks.errors import GateError
from checks.text import format_list
from gate.landing.outcomes import begin, succeed
from gate.landing.proof.delivery import base_of, changeset_status
from gate.landing.routes import target_of
from gate.ledger.changesets import Changeset, get_changeset
from gate.ledger.landings import Route, last_landing
from gate.ledger.statuses import LANDED
from gate.work.base import known_tips
from gate.work.publishing import resolved
from gate.workspace import Workspace


def record_commit(workspace: Workspace, changeset_id: str, git_ref: str) -> Changeset:
    """The changeset becomes COMMITTED. Only a fetch, by `land` or `reconcile`, can make it DELIVERED."""
    ledger = workspace.ledger
    changeset = _accepted(workspace, changeset_id)
    tip = resolved(workspace.repo, git_ref)
    hint = f"Land it: foremerge land {changeset.id}"
    require_held(workspace, changeset, git_ref, tip, hint)
    # Any other branch may be a copy of the work or stacked on it, and holding it there proves nothing.
    landed = last_landing(ledger, changeset.id, "landed") if changeset.status in LANDED else None
    route = Route(landed.target if landed else target_of(workspace, changeset))
    latest = next((each for each in known_tips(workspace, route.target) if workspace.repo.is_ancestor(tip, each)), None)
    if latest is None:
        raise GateError("TARGET_DIVERGED", f"{git_ref} is not in {route}, where {changeset.id} is bound", hint)
    require_held(workspace, changeset, route.target, latest, hint)
    with ledger.transaction():
        changeset = _accepted(workspace, changeset.id)
        if changeset.status not in LANDED:
            succeed(ledger, begin(ledger, changeset, route, base=base_of(ledger, changeset)), tip)
    return get_changeset(ledger, changeset.id)


def require_held(workspace: Workspace, changeset: Changeset, git_ref: str, tip: str, hint: str) -> None:
    """Refuse unless `tip`, which the caller named `git_ref`, holds the changeset or has been built on it."""
    fate = changeset_status(workspace, changeset, tip, landed=changeset.status in LANDED)
    if not fate.counts:
        message = f"{git_ref} does not hold what {changeset.id} changed in {format_list(fate.paths) or 'the tree'}"
        raise GateError("TARGET_DIVERGED", message, hint, content=fate.content, paths=fate.paths)


def _accepted(workspace: Workspace, id: str) -> Changeset:
    changeset = get_changeset(workspace.ledger, id)
    if changeset.status not in ("ACCEPTED", *LANDED):
        hint = "Run `foremerge reconcile`." if changeset.status == "INTEGRATING" else "Accept it first."
        raise GateError("INVALID_TRANSITION", f"{changeset.id} is {changeset.status}, not ACCEPTED", hint)
    return changeset

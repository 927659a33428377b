"""`changeset commit`: records that somebody merged accepted work by hand, once its content is proven to be there."""

from checks.errors import GateError
from checks.text import some
from gate.acceptance.changesets import Changeset, get_changeset
from gate.acceptance.publishing import resolved
from gate.coordination.lifecycle import LANDED
from gate.delivery.landings import Route, base_of, begin, succeed
from gate.delivery.proof import last_held_at, prove
from gate.delivery.routes import target_of
from gate.git.command import Git
from gate.workspace import Workspace


def record_commit(workspace: Workspace, changeset_id: str, git_ref: str) -> Changeset:
    """The changeset becomes COMMITTED. Only a fetch, by `land` or `reconcile`, can make it DELIVERED."""
    ledger = workspace.ledger
    changeset = _accepted(workspace, changeset_id)
    tip = resolved(workspace.repo, git_ref)
    require_held(workspace, changeset, git_ref, tip, f"Land it: foremerge land {changeset.id}")
    route = Route(_branch_with(workspace, changeset, tip))
    with ledger.transaction():
        changeset = _accepted(workspace, changeset.id)
        if changeset.status not in LANDED:
            succeed(ledger, begin(ledger, changeset, route, base=base_of(ledger, changeset)), tip)
    return get_changeset(ledger, changeset.id)


def require_held(workspace: Workspace, changeset: Changeset, git_ref: str, tip: str, hint: str) -> None:
    """Refuse unless `tip`, which the caller named `git_ref`, holds the changeset or has been built on it."""
    base = base_of(workspace.ledger, changeset)
    proof = prove(workspace, base, changeset.git_ref, tip)
    if proof.content != "present" and not (base and last_held_at(workspace, base, changeset.git_ref, tip)):
        message = f"{git_ref} does not hold what {changeset.id} changed in {some(proof.paths) or 'the tree'}"
        raise GateError("TARGET_DIVERGED", message, hint, content=proof.content, paths=proof.paths)


def _accepted(workspace: Workspace, id: str) -> Changeset:
    changeset = get_changeset(workspace.ledger, id)
    if changeset.status not in ("ACCEPTED", *LANDED):
        hint = "Run `foremerge reconcile`." if changeset.status == "INTEGRATING" else "Accept it first."
        raise GateError("INVALID_TRANSITION", f"{changeset.id} is {changeset.status}, not ACCEPTED", hint)
    return changeset


def _branch_with(workspace: Workspace, changeset: Changeset, commit: str) -> str:
    """The branch that took the work in, its target for choice. Its own branch holds it too, which proves nothing."""
    listing = Git(workspace.repo.root, "for-each-ref", "--format=%(refname)", f"--contains={commit}")
    refs = listing.text().splitlines()
    local = [ref.removeprefix("refs/heads/") for ref in refs if ref.startswith("refs/heads/")]
    target = target_of(workspace, changeset)
    if target in local or f"refs/remotes/{workspace.trunk.remote}/{target}" in refs:
        return target
    for branch in local:
        if branch != changeset.branch:
            return branch
    message = f"{commit[:8]} has not been merged into {target}, or into any other branch"
    raise GateError("TARGET_DIVERGED", message, f"Land it: foremerge land {changeset.id}")

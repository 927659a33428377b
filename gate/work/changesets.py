"""Create changesets. A changeset is one commit, published for one intent."""

from dataclasses import replace

from checks.errors import GateError
from checks.hints import VERIFY, for_worktree
from gate.git.repository import Head
from gate.git.trees import changes_between
from gate.ledger import changesets, events, intents
from gate.ledger.changesets import Changeset
from gate.ledger.statuses import ACCEPTED_OR_LATER, LANDED, Status
from gate.ledger.store import Ledger, new_id, timestamp
from gate.work.intents import infer_intent, intent_here, target_tip
from gate.work.lifecycle import follow_changesets, move_changeset
from gate.workspace import Workspace

MAX_LISTED_FILES = 1000


def changeset_for(workspace: Workspace, head: Head) -> Changeset | None:
    """Return the changeset of this worktree's HEAD, creating it if needed. None if HEAD has no commits of its own."""
    changeset = find_or_create_changeset(workspace, head)
    return changeset and ensure_observed(workspace, changeset)


def find_or_create_changeset(workspace: Workspace, head: Head) -> Changeset | None:
    """Like `changeset_for`, but the caller must call `ensure_observed`."""
    ledger, repo = workspace.ledger, workspace.repo
    intent_id = intent_here(workspace, head)
    if changeset := _existing(workspace, head, intent_id):
        return changeset
    from gate.work.base import base_of_head

    base = base_of_head(workspace, head, intents.parent_of(ledger, intent_id))
    if base == head.commit:
        # Delete the observation of a branch that was reset. A merged branch also has no commits, but keeps it.
        seen = changesets.observed_commits(ledger, intent_id) if intent_id else None
        if intent_id and seen and not (repo.resolve(seen.tip) and repo.is_ancestor(seen.tip, head.commit)):
            from gate.work.observing import forget

            forget(workspace, intent_id)
        return None
    changeset = draft(workspace, head, base)
    with ledger.transaction():
        intent_id = intents.current_intent_id(ledger, repo.root, head.branch)  # another process may have got here first
        stored = _existing(workspace, head, intent_id)
        if stored is None:
            intent_id = intent_id or infer_intent(workspace, head.branch, changeset.summary)
            stored = store_changeset(workspace, intent_id, changeset)
    return stored


def ensure_observed(workspace: Workspace, changeset: Changeset) -> Changeset:
    """Compare the changeset's diff with other work, unless that was already done for the target's current tip.

    Call it on every use, because the target moves, and an earlier process may have died before it got this far.
    """
    seen = changesets.observed_commits(workspace.ledger, changeset.intent_id)
    if seen and seen.changeset_id != changeset.id:
        seen = None
    if changeset.status in (ACCEPTED_OR_LATER if seen else LANDED):
        return changeset
    if not seen or seen.target_tip != target_tip(workspace, changeset.intent_id):
        from gate.work.observing import observe

        observe(workspace, changeset)
    return changeset


def preview_changeset(workspace: Workspace, head: Head) -> Changeset | None:
    """Return what `changeset_for` would, but store nothing. An unsaved changeset's id is its commit."""
    intent_id = intents.current_intent_id(workspace.ledger, workspace.repo.root, head.branch)
    if changeset := _existing(workspace, head, intent_id):
        return changeset
    from gate.work.base import base_of_head

    base = base_of_head(workspace, head, intents.parent_of(workspace.ledger, intent_id))
    if base == head.commit:
        return None
    return replace(draft(workspace, head, base), id=head.commit, intent_id=intent_id or "")


def draft(workspace: Workspace, head: Head, base: str | None) -> Changeset:
    """Build an unsaved changeset from Git, before the ledger is locked. `store_changeset` gives it its intent."""
    repo, now = workspace.repo, timestamp()
    subject = next(iter(repo.subjects(base, head.commit, 1)), "")
    changes = changes_between(repo, base or workspace.trunk.commit, head.commit)
    return Changeset(
        id=new_id("chg"),
        intent_id="",
        status="PROVISIONAL",
        summary=subject[:200] or "(no subject)",
        git_ref=head.commit,
        base_ref=base,
        fingerprint=head.tree,
        branch=head.branch,
        worktree=str(repo.root),
        files=[change.path for change in changes[:MAX_LISTED_FILES]],
        created_at=now,
        updated_at=now,
    )


def store_changeset(workspace: Workspace, intent_id: str, changeset: Changeset) -> Changeset:
    """Save a draft as the intent's newest changeset. If the intent already has one for the commit, use that one."""
    ledger = workspace.ledger
    with ledger.transaction():
        same_commit = changesets.changesets_of_commits(ledger, [changeset.git_ref])
        known = next((each for each in same_commit if each.intent_id == intent_id), None)
        if known and known.status != "SUPERSEDED":
            return known
        earlier = supersede(ledger, intent_id, ("PROVISIONAL", "VALIDATED"))
        if known:
            move_changeset(ledger, known.id, "PROVISIONAL")
            return changesets.get_changeset(ledger, known.id)
        intent = intents.find_intent(ledger, intent_id)
        changeset.intent_id = intent_id
        changeset.agent_id = intent.agent_id
        changeset.task_id = intent.task_id
        changeset.supersedes_changeset_id = earlier
        changesets.insert_changeset(ledger, changeset)
        span = {"commit": changeset.git_ref, "base": changeset.base_ref}
        events.record(ledger, "changeset.published", changeset.id, intent_id=intent_id, **span)
        follow_changesets(ledger, intent_id)
    return changeset


def require_current(changeset: Changeset, commit: str) -> Changeset:
    """Return the changeset. Raise if it is discarded, superseded or for another commit than `commit`."""
    if changeset.status == "DISCARDED":
        raise GateError("INVALID_TRANSITION", f"{changeset.id} was discarded")
    if changeset.status == "SUPERSEDED" or changeset.git_ref != commit:
        moved = f"it is {changeset.git_ref[:8]}, and its worktree is at {commit[:8]}"
        cause = "a later changeset replaced it" if changeset.status == "SUPERSEDED" else moved
        hint = VERIFY.hint("Publish a changeset for the current commit, or {run} in the worktree.")
        raise GateError("STALE_CHANGESET", f"{changeset.id} is stale: {cause}", for_worktree(changeset.worktree, hint))
    return changeset


def supersede(ledger: Ledger, intent_id: str, statuses: tuple[Status, ...]) -> str | None:
    """Mark an intent's changesets in these statuses as superseded, and return the id of the newest."""
    retired = [each.id for each in changesets.changesets_of_intent(ledger, intent_id, statuses)]
    for id in retired:
        move_changeset(ledger, id, "SUPERSEDED")
    return retired[-1] if retired else None


def _existing(workspace: Workspace, head: Head, intent_id: str | None) -> Changeset | None:
    """Return HEAD's changeset. An accepted one is found even if the branch has a newer intent, or was switched."""
    worktree = None if head.branch == workspace.trunk.name else workspace.repo.root
    return changesets.changeset_at(workspace.ledger, head.commit, intent_id, head.branch, worktree)

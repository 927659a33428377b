"""`changeset publish` and `changeset show`: a changeset with its agent's description of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from checks.errors import GateError
from checks.text import bounded
from gate.conflicts.observations import described, load_observation
from gate.git.repository import Head, Repository
from gate.inputs import document, few, label
from gate.ledger import changesets, conflicts, events, intents, statuses
from gate.work.base import base_of_head
from gate.work.callers import own_intent, require_live, workspace_for
from gate.work.changesets import MAX_LISTED_FILES, draft, ensure_observed, store_changeset
from gate.work.intents import assign_intent, infer_intent, intent_here
from gate.workspace import Workspace


@dataclass
class ChangesetDetail(changesets.Changeset):
    open_conflicts: dict[str, Any] = field(default_factory=dict)
    observed_scopes: list[dict[str, Any]] = field(default_factory=list)
    """What its diff does. Empty unless it is its intent's newest changeset."""


def publish_changeset(
    workspace: Workspace,
    summary: str | None = None,
    *,
    agent_id: str | None = None,
    intent_id: str | None = None,
    files: Sequence[str] = (),
    symbols: Sequence[str] = (),
    contracts: Sequence[str] = (),
    dependencies: Sequence[str] = (),
    tests: Sequence[dict[str, Any]] = (),
    decisions: Sequence[dict[str, Any]] = (),
    provenance: dict[str, Any] | None = None,
    git_ref: str | None = None,
    base_ref: str | None = None,
    worktree: str | Path | None = None,
) -> ChangesetDetail:
    """Publish a commit for an intent. Publishing the same commit again updates its description.

    Git determines what changed, so `files` and `base_ref` are only stored in `provenance`, as the agent reported them.
    """
    ledger = workspace.ledger
    reported = {"reported_files": _labels("files", files, MAX_LISTED_FILES), "reported_base_ref": base_ref}
    description = {
        "summary": summary is not None and bounded("The summary", summary, required=True),
        "symbols": _labels("symbols", symbols),
        "contracts": _labels("contracts", contracts),
        "dependencies": _labels("dependencies", dependencies),
        "tests": _records("tests", tests, "command", "status"),
        "decisions": _records("decisions", decisions, "title", "rationale"),
        "provenance": document("The provenance", provenance) | {key: each for key, each in reported.items() if each},
    }
    description = {name: value for name, value in description.items() if value}
    intent = own_intent(workspace, intent_id, agent_id) if intent_id is not None or agent_id is not None else None
    there = workspace_for(workspace, intent.worktree if intent else None, worktree)
    repo = there.repo
    repo.require_worktree()
    head = repo.head()
    own_id = intent.id if intent else intent_here(there, head)
    if git_ref is not None:
        commit = resolved(repo, git_ref)
        head = Head(commit, repo.resolve(commit, "tree") or "", head.branch)
    base = base_of_head(there, head, intents.parent_of(ledger, own_id))
    stated = resolved(repo, base_ref) if base_ref is not None else None
    if stated and base == head.commit:  # work done on the trunk itself, so only its author knows the base
        base = repo.merge_base(head.commit, stated)
    changeset = draft(there, head, base)
    with ledger.transaction():
        own_id = own_id or infer_intent(there, head.branch, summary or changeset.summary)
        require_live(intents.get_intent(ledger, own_id), "added to")
        assign_intent(ledger, own_id, repo, head.branch)
        changeset = store_changeset(there, own_id, changeset)
        if description and changeset.status not in statuses.ACCEPTED_OR_LATER:
            changesets.update_changeset(ledger, changeset.id, **description)
            events.record(ledger, "changeset.described", changeset.id, **description)
    return show_changeset(workspace, ensure_observed(workspace, changeset).id)


def show_changeset(workspace: Workspace, changeset_id: str) -> ChangesetDetail:
    changeset = changesets.get_changeset(workspace.ledger, changeset_id)
    seen = load_observation(workspace.ledger, changeset.intent_id)
    return ChangesetDetail(
        **vars(changeset),
        open_conflicts=conflicts.open_conflicts(workspace.ledger, changeset.intent_id),
        observed_scopes=[described(edit) for edit in seen.edits] if seen and seen.changeset_id == changeset.id else [],
    )


def resolved(repo: Repository, revision: str) -> str:
    """Return the commit that a caller's revision names. Raise if there is none."""
    commit = repo.resolve(label("A Git ref", revision))
    if commit is None:
        raise GateError("NOT_FOUND", f"{revision[:80]!r} is not a commit in this repository")
    return commit


def _labels(name: str, values: Sequence[str], limit: int = 200) -> list[str]:
    return [label(f"One of the {name}", value) for value in few(name, values, limit)]


def _records(name: str, records: Sequence[dict[str, Any]], *required: str) -> list[dict[str, Any]]:
    for each in few(name, records):
        if not isinstance(each, dict) or not all(isinstance(each.get(key), str) and each[key] for key in required):
            raise GateError("INVALID_INPUT", f"Each of the {name} needs a {' and a '.join(required)}")
    document(f"The list of {name}", {name: list(records)})
    return list(records)

"""Where a changeset is bound."""

from gate.acceptance.changesets import Changeset
from gate.workspace import Workspace


def target_of(workspace: Workspace, changeset: Changeset) -> str:
    """Its task's parent branch, else the trunk."""
    return workspace.ledger.find("intents", "int", changeset.intent_id).get("target") or workspace.trunk.name

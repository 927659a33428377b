"""Work out a call's agent, intent and worktree. An omitted id defaults to that of the current worktree."""

import os
from pathlib import Path

from checks.errors import GateError
from checks.hints import Command
from gate.ledger import agents, intents, statuses
from gate.work.agents import ensure_agent, workspace_at
from gate.work.intents import intent_here
from gate.workspace import Workspace


def acting_agent(workspace: Workspace, agent_id: str | None) -> agents.Agent:
    """Return the named agent. Default to the owner of this worktree's intent, unless an agent registered here later."""
    ledger, root = workspace.ledger, workspace.repo.root
    if agent_id is None and (here := _intent_here(workspace)):
        intent = intents.find_intent(ledger, here)
        if not agents.agent_of_worktree(ledger, root, since=intent.created_at):
            agent_id = intent.agent_id
    return agents.get_agent(ledger, ensure_agent(ledger, root) if agent_id is None else agent_id)


def named_intent(workspace: Workspace, intent_id: str | None, agent_id: str | None = None) -> intents.Intent:
    """Return the named intent. Default to the agent's live intent, preferably here, or else to this worktree's."""
    ledger = workspace.ledger
    if intent_id is None:
        intent_id = _intent_here(workspace)
        if agent_id is not None:
            intent_id = intents.live_intent_of_agent(ledger, agents.get_agent(ledger, agent_id).id, intent_id)
    if intent_id is None:
        publish = Command("intent publish", summary="TEXT", scope="KIND:KEY=OPERATION")
        hint = publish.hint("Name one, or publish one: {line}")
        raise GateError("NOT_FOUND", f"This {'agent' if agent_id else 'worktree'} has no live intent", hint)
    return intents.get_intent(ledger, intent_id)


def own_intent(workspace: Workspace, intent_id: str | None, agent_id: str | None) -> intents.Intent:
    """Return the intent that `named_intent` finds. Raise unless the caller owns it."""
    intent = named_intent(workspace, intent_id, agent_id)
    if agent_id is None and intent.worktree == str(workspace.repo.root):
        return intent
    agent = acting_agent(workspace, agent_id)
    if agent.id != intent.agent_id:
        owner = intent.agent_name
        hint = f"Send a message to {owner}. If that agent is gone, `foremerge work adopt` takes over its work."
        raise GateError("FORBIDDEN", f"{intent.id} belongs to {owner}, not to {agent.name}", hint)
    return intent


def require_live(intent: intents.Intent, verb: str) -> None:
    if intent.status not in statuses.LIVE:
        raise GateError("INVALID_TRANSITION", f"{intent.id} is {intent.status}, and cannot be {verb}")


def workspace_for(workspace: Workspace, usual: str | None, named: str | Path | None = None) -> Workspace:
    """Return the workspace to act in: the `named` worktree, or else the `usual` one, or else the caller's.

    Agents often start in the primary checkout and then move, so the caller's worktree wins if `usual` is the primary.
    """
    if named:
        return workspace_at(workspace, named)
    if not usual or not os.path.exists(f"{usual}/.git"):
        return workspace
    there = workspace_at(workspace, usual)
    return workspace if there.repo.git_dir == there.repo.common_dir and not workspace.repo.bare else there


def _intent_here(workspace: Workspace) -> str | None:
    return None if workspace.repo.bare else intent_here(workspace, workspace.repo.head())

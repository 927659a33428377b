"""Computes a digest of everything that a worktree's verdict depends on, to detect a stale verdict."""

import os

from checks.cache import digest
from checks.doctor.diagnosis import diagnose
from checks.errors import GateError
from gate.git.snapshots.content import Content
from gate.registry import active_registry
from gate.verify.cache_keys import compute_cache_keys
from gate.verify.worktree_state import WorktreeState
from gate.workspace import Workspace


def state_digest(workspace: Workspace) -> str:
    """Return a digest of HEAD, the files, the active registry and the installs, or the error from reading them."""
    try:
        registry, state = active_registry(workspace).registry, WorktreeState(workspace)
        snapshot, checkout = state.snapshot, state.checkout
        content = Content(snapshot, state.uncommitted, workspace.cache)
        checks = registry.with_predecessors(registry.checks)
        diagnosis = diagnose(checkout, registry, checks, os.environ)
        contexts = [diagnosis.contexts[check.name] for check in checks]
        keys = compute_cache_keys(checkout, contexts, content, None)
        return digest(snapshot.head, content.whole(), registry.policy, diagnosis.findings, keys)
    except (GateError, OSError) as error:
        return str(error)

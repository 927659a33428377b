"""Names all that a verdict on a worktree depends on, so that one which was reached earlier can be known to be stale."""

import os

from checks.cache import digest
from checks.doctor.diagnosis import diagnose
from checks.doctor.undeclared import undeclared_paths
from checks.errors import GateError
from gate.git.content import Content
from gate.registry import active_registry
from gate.verify.cache_keys import reuse_keys
from gate.verify.worktree_state import WorktreeState
from gate.workspace import Workspace


def state_digest(workspace: Workspace) -> str:
    """HEAD, the files, the registry in force, and what is installed. Where they cannot be read, why not."""
    try:
        registry, state = active_registry(workspace).registry, WorktreeState(workspace)
        snapshot, checkout = state.snapshot, state.checkout
        content = Content(snapshot, state.uncommitted, workspace.cache)
        checks = registry.with_predecessors(registry.checks)
        diagnosis = diagnose(checkout, registry, checks, os.environ)
        probes = [diagnosis.contexts[check.name] for check in checks]
        keys = reuse_keys(checkout, probes, content, None)
        ignored = undeclared_paths(probes[0]) if probes else None  # what this leaves out is in that check's key
        return digest(snapshot.head, content.whole(), registry.policy, diagnosis.findings, keys, ignored)
    except (GateError, OSError) as error:
        return str(error)

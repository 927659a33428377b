"""Names all that a verdict on a worktree depends on, so that one which was reached earlier can be known to be stale."""

import os

from checks.cache import digest
from checks.diagnosis import diagnose
from checks.errors import GateError
from gate.acceptance.evidence import Evidence
from gate.acceptance.keys import reuse_keys
from gate.acceptance.rules import rules_in_force
from gate.git.content import Content
from gate.git.snapshot import Snapshot
from gate.workspace import Workspace


def situation(site: Workspace) -> str:
    """HEAD, the files, the registry in force, and what is installed. Where they cannot be read, why not."""
    try:
        registry, snapshot = rules_in_force(site).registry, Snapshot(site.repo)
        checkout = site.checkout(snapshot.ignored)
        content = Content(snapshot, Evidence(snapshot, checkout).uncommitted, site.cache)
        checks = registry.with_predecessors(registry.checks)
        diagnosis = diagnose(checkout, registry, checks, os.environ)
        keys = reuse_keys(checkout, [diagnosis.probes[check.name] for check in checks], content, None)
        return digest(snapshot.head, content.whole(), registry.policy, diagnosis.findings, keys)
    except (GateError, OSError) as error:
        return str(error)

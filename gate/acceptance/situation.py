"""Names all that a verdict on a worktree depends on, so that one which was reached earlier can be known to be stale."""

import os

from checks.cache import digest
from checks.diagnosis import diagnose
from checks.errors import GateError
from checks.undeclared import undeclared_paths
from gate.acceptance.evidence import Evidence
from gate.acceptance.keys import reuse_keys
from gate.acceptance.rules import rules_in_force
from gate.git.content import Content
from gate.workspace import Workspace


def situation(site: Workspace) -> str:
    """HEAD, the files, the registry in force, and what is installed. Where they cannot be read, why not."""
    try:
        registry, evidence = rules_in_force(site).registry, Evidence(site)
        snapshot, checkout = evidence.snapshot, evidence.checkout
        content = Content(snapshot, evidence.uncommitted, site.cache)
        checks = registry.with_predecessors(registry.checks)
        diagnosis = diagnose(checkout, registry, checks, os.environ)
        probes = [diagnosis.probes[check.name] for check in checks]
        keys = reuse_keys(checkout, probes, content, None)
        ignored = undeclared_paths(probes[0]) if probes else None  # what this leaves out is in that check's key
        return digest(snapshot.head, content.whole(), registry.policy, diagnosis.findings, keys, ignored)
    except (GateError, OSError) as error:
        return str(error)

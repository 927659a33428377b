"""`doctor`: can every check run here, on this worktree's code?"""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from checks.diagnosis import diagnose
from checks.errors import GateError
from checks.findings import Finding
from checks.registry import FILE_NAME, Registry
from gate.acceptance.rules import differs_on_disk, rules_in_force
from gate.git.command import Git
from gate.ledger.store import new_id
from gate.workspace import Workspace

_OLDEST_GIT = (2, 38)


@dataclass
class Health:
    ready: bool
    findings: list[Finding]


def doctor(workspace: Workspace) -> Health:
    rules = rules_in_force(workspace)
    registry = rules.registry
    findings = diagnose(workspace.checkout(), registry, registry.checks.values(), os.environ).findings
    findings += _repository_findings(workspace)
    if differs_on_disk(workspace, rules):
        message = f"{FILE_NAME} here differs from the one in force, which is on {rules.trunk.name}"
        findings.append(Finding("repository", message, path=FILE_NAME))
    return Health(not any(finding.blocking for finding in findings), findings)


def make_ready(workspace: Workspace, registry: Registry) -> list[Finding]:
    """Provision this worktree as `doctor --fix` does. Returns a finding for each step that failed."""
    from checks.provisioning import provision

    def report(path: str, detail: str) -> None:
        workspace.progress.step(path, "running", detail)

    return provision(workspace.checkout(), registry, os.environ, workspace.new_log(new_id("setup")), report)


def _repository_findings(workspace: Workspace) -> Iterator[Finding]:
    version = Git(workspace.repo.root, "version").text().split()[2]
    if tuple(int(part) for part in version.split(".")[:2]) < _OLDEST_GIT:
        yield Finding("repository", f"Git {version} is too old", True, fix="Install Git 2.38 or newer")
    try:
        if workspace.database.exists():
            workspace.ledger.rows("SELECT seq FROM events ORDER BY seq DESC LIMIT 1")
    except GateError as error:
        yield Finding("repository", error.message, True, path=str(workspace.database), fix=error.hint)

"""`doctor`: reports whether every check can run here, on this worktree's code."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from checks.config.registry import FILE_NAME, Registry
from checks.doctor.diagnosis import diagnose
from checks.errors import GateError
from checks.findings import Finding
from checks.setups import Setups
from gate.git import config
from gate.git.command import git_version
from gate.git.repository import Worktree
from gate.ledger.integrity import check_quickly
from gate.registry import ActiveRegistry, active_registry, differs_on_disk
from gate.workspace import Workspace

_OLDEST_GIT = (2, 38)


@dataclass
class WorktreeHealth:
    path: str
    branch: str | None
    ready: bool
    checks: dict[str, str]
    """For each check, `ready` or the kind of the first finding that blocks it."""


@dataclass
class Health:
    ready: bool
    findings: list[Finding]
    worktrees: list[WorktreeHealth] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    """What `--fix` did."""


def doctor(workspace: Workspace, *, fix: bool = False, everywhere: bool = False) -> Health:
    """Diagnose this worktree, or with `everywhere` all of them. With `fix`, apply the fixes first."""
    rules = active_registry(workspace)
    health = Health(True, list(_repository_findings(workspace)))
    if everywhere:
        for worktree in workspace.repo.user_worktrees():
            _examine_other(workspace, worktree, rules, health, fix=fix)
    else:
        _examine(workspace, workspace.repo.current_branch(), rules, health, fix=fix)
    health.findings += _hook_findings(workspace)  # after the fixes, since an install may create the folder
    if differs_on_disk(workspace, rules):
        message = f"{FILE_NAME} here differs from the active one, which is on {rules.trunk.name}"
        health.findings.append(Finding("repository", message, path=FILE_NAME, worktree=str(workspace.repo.root)))
    health.ready = not any(finding.blocking for finding in health.findings)
    return health


def make_ready(workspace: Workspace, registry: Registry) -> list[Finding]:
    """Do what `doctor --fix` does. Return the findings that still block a check, with any failed setup's output."""
    from gate.doctor.fix import Provisioner

    checkout = workspace.checkout()
    provisioner = Provisioner(workspace, registry, is_unattended=not Setups(checkout).records)
    return [finding for finding in provisioner.run(checkout).findings if finding.blocking]


def _examine(workspace: Workspace, branch: str | None, rules: ActiveRegistry, health: Health, *, fix: bool) -> None:
    registry = rules.registry
    if fix:
        from gate.doctor.fix import Provisioner

        provisioner = Provisioner(workspace, registry)
        findings = provisioner.run().findings
        health.fixed += provisioner.actions
    else:
        findings = diagnose(workspace.checkout(), registry, registry.checks.values(), os.environ).findings
    _add(health, str(workspace.repo.root), branch, registry, findings)


def _examine_other(workspace: Workspace, worktree: Worktree, rules: ActiveRegistry, health: Health, fix: bool) -> None:
    path = str(worktree.path)
    if not (worktree.path / ".git").exists():
        message = f"The worktree {path} is gone, or has lost its .git file"
        fix_it = "git worktree repair  # or, if it is gone for good: git worktree remove PATH"
        health.findings.append(Finding("repository", message, worktree=path, fix=fix_it))
        return
    done = len(health.fixed)
    try:
        with Workspace(worktree.path, workspace.database, workspace.progress) as other:
            _examine(other, worktree.branch, rules, health, fix=fix)
    except GateError as error:
        finding = Finding("repository", error.message, True, worktree=path, fix=error.hint)
        _add(health, path, worktree.branch, rules.registry, [finding])
    health.fixed[done:] = [f"{path}: {action}" for action in health.fixed[done:]]


def _add(health: Health, path: str, branch: str | None, registry: Registry, findings: list[Finding]) -> None:
    blocking = [finding for finding in findings if finding.blocking]
    checks = {
        name: next((finding.kind for finding in blocking if finding.check in (name, None)), "ready")
        for name in registry.checks
    }
    health.findings += findings
    health.worktrees.append(WorktreeHealth(path, branch, not blocking, checks))


def _hook_findings(workspace: Workspace) -> Iterator[Finding]:
    root, hooks = workspace.repo.root, config.get(workspace.repo, "core.hooksPath", type="path")
    if hooks and not (root / hooks).exists():
        message = f"core.hooksPath names {hooks}, which is not here, so Git runs no hooks in this worktree"
        fix = "Install the project's hooks here, or: git config --unset core.hooksPath"
        yield Finding("repository", message, path=hooks, worktree=str(root), fix=fix)


def _repository_findings(workspace: Workspace) -> Iterator[Finding]:
    database = workspace.database
    version = git_version()
    if tuple(int(part) for part in version.split(".")[:2]) < _OLDEST_GIT:
        yield Finding("repository", f"Git {version} is too old", True, fix="Install Git 2.38 or newer")
    nearest = next(path for path in (database, *database.parents) if path.exists())
    if not os.access(nearest, os.W_OK):
        message = f"{nearest} is read-only, so no verdict can be recorded"
        yield Finding("repository", message, True, path=str(nearest), fix="Make it writable, or pass --database")
    elif nearest == database:
        try:
            check_quickly(workspace.ledger)
        except GateError as error:
            yield Finding("repository", error.message, True, path=str(database), fix=error.hint)

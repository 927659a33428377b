"""`verify`: judges this worktree's HEAD by the registry in force."""

from collections.abc import Sequence

from checks.config.registry import Registry
from checks.errors import GateError
from checks.text import bounded
from gate.git.snapshot import Snapshot
from gate.ledger.changesets import Changeset
from gate.registry import ActiveRegistry, active_registry, candidate_registry, registry_at
from gate.verify.pipeline import Options, open_verification, run_verification
from gate.verify.protected import find_protected, review_changes, review_uncommitted
from gate.verify.verdicts import Verification
from gate.work.changesets import changeset_for, ensure_observed, require_current
from gate.workspace import Workspace


def verify(
    workspace: Workspace, options: Options, allow_protected_because: str | None = None, named: Changeset | None = None
) -> Verification:
    """`allow_protected_because` is a person's reason for letting the candidate's own registry run.

    `named` is the changeset that the caller means, which must be HEAD's. Without it, HEAD's is found or created.
    """
    repo = workspace.repo
    repo.require_worktree()
    head = repo.head()
    if named:
        ensure_observed(workspace, require_current(named, head.commit))
    if allow_protected_because is None:
        rules = active_registry(workspace)
    else:
        bounded("--override-reason", allow_protected_because, required=True)
        rules = candidate_registry(workspace, head.commit)
    require_registered(options.names, rules.registry)
    workspace.ledger  # noqa: B018  (refuse an unusable one before anything is written)
    snapshot = None if options.clean else Snapshot(repo, head, freshen=True)

    verification = open_verification(workspace, head, rules)
    fork_point = repo.merge_base(head.commit, rules.trunk.commit)
    protected = _review(workspace, rules, verification, fork_point or rules.trunk.commit, snapshot)
    verification.override_reason = allow_protected_because if verification.reasons else None
    if changeset := named or changeset_for(workspace, head, fork_point):
        verification.intent_id, verification.changeset_id = changeset.intent_id, changeset.id
    if snapshot:
        return run_verification(workspace, snapshot, rules.registry, verification, options, protected)

    from gate.verify.clean_checkout import verify_in_clean_checkout

    return verify_in_clean_checkout(workspace, rules.registry, verification, options)


def require_registered(names: Sequence[str], registry: Registry) -> None:
    for name in names:
        if name not in registry.checks:
            from checks.config.validation import nearest

            message = f"No check is named {name[:80]!r}; {nearest(name, registry.checks)}"
            raise GateError("NOT_FOUND", message, "`foremerge checks list` shows the checks in force.")


def _review(
    workspace: Workspace, rules: ActiveRegistry, verification: Verification, base: str, snapshot: Snapshot | None
) -> list[str]:
    """Add the objections to how the candidate treats the gate. Returns patterns for the protected files."""
    trunk = rules.trunk
    standing = rules.registry if rules.source == "trunk" else None
    if rules.source == "candidate":
        try:
            standing = registry_at(workspace, trunk.commit, trunk.name)
        except GateError:
            standing = Registry()
        if standing and standing._replace(policy="strict") != rules.registry:
            verification.reasons.append("protected-path")
    protected = find_protected(workspace, standing or rules.registry, base, trunk.commit)
    if standing:
        verification.findings += review_changes(workspace, protected, base, verification.commit)
        if snapshot and verification.branch != trunk.name:  # on the trunk, committing them is the way
            verification.findings += review_uncommitted(protected, [*snapshot.edited, *snapshot.untracked])
        if any(finding.blocking for finding in verification.findings):
            verification.reasons.append("protected-path")
    elif rules.registry.checks:
        verification.reasons.append("registry-uncommitted")
    return protected.as_patterns()

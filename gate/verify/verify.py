"""`verify`: verifies this worktree's HEAD with the active registry."""

from collections.abc import Sequence
from functools import partial

from checks.config.registry import Registry
from checks.errors import GateError
from checks.text import bounded
from gate.git.repository import Head
from gate.git.snapshots.snapshot import Snapshot
from gate.ledger.changesets import Changeset
from gate.registry import ActiveRegistry, active_registry, candidate_registry, registry_at
from gate.verify.pipeline import Candidate, run_verification
from gate.verify.protected import find_protected, review_changes, review_scripts, review_uncommitted
from gate.verify.reuse import Options
from gate.verify.verdicts import Reason, Verification
from gate.work.changesets import ensure_observed, find_or_create_changeset, require_current
from gate.workspace import Workspace


def verify(
    workspace: Workspace, options: Options, allow_protected_because: str | None = None, named: Changeset | None = None
) -> Verification:
    """Verify HEAD. `allow_protected_because` is a person's reason for using the candidate's own registry.

    `named` must be HEAD's changeset. Without it, that changeset is found or created.
    """
    repo = workspace.repo
    repo.require_worktree()
    head = repo.head()
    if named:
        require_current(named, head.commit)
    if allow_protected_because is None:
        active = active_registry(workspace)
    else:
        bounded("--override-reason", allow_protected_because, required=True)
        active = candidate_registry(workspace, head.commit)
    require_registered(options.names, active.registry)
    workspace.ledger  # noqa: B018  (refuse an unusable one before anything is written)
    snapshot = None if options.clean else Snapshot(repo, head, freshen=True)

    merge_base = workspace.merge_base(head.commit, active.trunk.commit)
    candidate = _review(workspace, active, head, merge_base or active.trunk.commit, snapshot)
    changeset = named or find_or_create_changeset(workspace, head)
    # With no commits of its own, only uncommitted changes differ from HEAD. A shallow clone may have no merge base.
    base = (changeset.base_ref or active.trunk.commit) if changeset else head.commit
    candidate = candidate._replace(changeset=changeset, base=base, override_reason=allow_protected_because)
    if changeset:
        candidate = candidate._replace(compare_with_other_work=partial(ensure_observed, workspace, changeset))
    return run_verification(workspace, snapshot, candidate, options)


def require_registered(names: Sequence[str], registry: Registry) -> None:
    for name in names:
        if name not in registry.checks:
            from checks.config.validation import nearest

            message = f"No check is named {name[:80]!r}; {nearest(name, registry.checks)}"
            raise GateError("NOT_FOUND", message, "`foremerge checks list` shows the active checks.")


def _review(
    workspace: Workspace, active: ActiveRegistry, head: Head, base: str, snapshot: Snapshot | None
) -> Candidate:
    """Return the candidate, with a blocker for each change that it makes to the gate itself."""
    trunk = active.trunk
    reasons: set[Reason] = set()
    on_trunk = active.registry if active.source == "trunk" else None
    if active.source == "candidate":
        try:
            on_trunk = registry_at(workspace, trunk.commit, trunk.name)
        except GateError:
            on_trunk = Registry()
        if on_trunk and on_trunk._replace(policy="strict") != active.registry:
            reasons.add("protected-path")
    protected = find_protected(workspace, on_trunk or active.registry, base, trunk.commit)
    findings = []
    if on_trunk:
        findings += review_changes(workspace, protected, base, head.commit)
        if snapshot and head.branch != trunk.name:  # on the trunk, the next step is simply to commit them
            findings += review_uncommitted(protected, [*snapshot.edited, *snapshot.untracked])
        if any(finding.blocking for finding in findings):
            reasons.add("protected-path")
    elif active.registry.checks:
        reasons.add("registry-uncommitted")
    root = str(workspace.repo.root)
    candidate = Candidate(head, active, root, None, frozenset(reasons), findings, protected=protected.as_patterns())
    return candidate._replace(
        review_scripts=partial(review_scripts, workspace, base, head.commit) if on_trunk else None
    )

"""Verifies merged commits with the trunk's current registry, waiving only what was waived at acceptance."""

from functools import cached_property
from typing import Literal, NamedTuple

from checks.config.registry import FILE_NAME, Registry
from checks.errors import GateError
from checks.text import format_list
from gate.git import repository, trees
from gate.git.trunk import find_trunk
from gate.landing.outcomes import Failure
from gate.ledger.changesets import Changeset
from gate.ledger.landings import Route
from gate.ledger.store import Ledger
from gate.registry import ActiveRegistry, candidate_registry, registry_at
from gate.verify import pipeline, verifications
from gate.verify.protected import Protected, find_protected, review_changes
from gate.verify.reuse import Options
from gate.verify.verdicts import FAILURES, GATE_CHANGES, Verification
from gate.workspace import Workspace


class Waivers(NamedTuple):
    """Only changesets with equal waivers share a batch, so that one's waiver cannot hide another's failure."""

    overridden: str | None = None
    """The changeset's id if a person overrode the gate, so that its waivers equal no other's."""
    own_registry: bool = False
    """It may change the gate, and is verified with the registry that results."""
    protected_paths: frozenset[str] = frozenset()
    may_fail: frozenset[str] = frozenset()
    may_not_run: frozenset[str] = frozenset()
    may_lack_checks: bool = False

    def accepts(self, verification: Verification) -> bool:
        if self.overridden is None and verification.policy != "advisory" and verification.reasons:
            return False
        waivable = FAILURES | GATE_CHANGES | {"not-ready"} | ({"no-checks"} if self.may_lack_checks else set())
        return waivable.issuperset(verification.reasons) and not self.unmet(verification)

    def unmet(self, verification: Verification) -> list[str]:
        """Return the checks that did not pass and are not waived."""
        unmet = (check for check in verification.checks if check.status != "passed")
        return [each.name for each in unmet if each.name not in (self.may_fail if each.failed else self.may_not_run)]


def waivers_of(ledger: Ledger, changeset: Changeset, protected_because: str | None) -> Waivers:
    flags = changeset.override["flags"] if changeset.override else []
    overridden = changeset.id if flags or protected_because else None
    waivers = Waivers(overridden, own_registry="allow_protected" in flags or protected_because is not None)
    if changeset.acceptance_verification == "VERIFIED" or changeset.verification_id is None:
        return waivers
    accepted_on = verifications.get_verification(ledger, changeset.verification_id)
    return waivers._replace(
        protected_paths=frozenset(each.path or "" for each in accepted_on.findings if each.kind == "protected-path"),
        may_fail=frozenset(check.name for check in accepted_on.checks if check.failed),
        may_not_run=frozenset(check.name for check in accepted_on.checks if check.status != "passed"),
        may_lack_checks="no-checks" in accepted_on.reasons
        or ("registry-uncommitted" in accepted_on.reasons and "allow_unverified" in flags),
    )


class MergeVerifier:
    def __init__(self, workspace: Workspace, route: Route, tip: str) -> None:
        trunk = find_trunk(workspace.repo)
        # Unpushed commits of the local trunk do not land, so their registry is used only if the remote has none.
        if route.remote and route.target == trunk.name and trees.Tree(workspace.repo, tip).entry(FILE_NAME)[0]:
            trunk = trunk._replace(commit=tip)
        self._workspace, self._route, self._tip = workspace.with_trunk(trunk), route, tip
        self._registry: Registry | None = None
        self._malformed: str | None = None
        try:
            self._registry = registry_at(workspace, trunk.commit, trunk.name)
        except GateError as error:
            if error.code not in ("INVALID_REGISTRY", "RESOURCE_LIMIT"):
                raise
            self._malformed = error.message

    def strategy(self, commit: str) -> Literal["merge", "squash"]:
        return (self._registry or candidate_registry(self._workspace, commit).registry).landing.strategy

    def review(self, onto: str, tree: str, waivers: Waivers) -> Failure | None:
        """Return a failure if the merge changes protected paths. A merge can carry an edit to one through a rename."""
        if self._malformed:
            return Failure("not-ready", f"{self._malformed}\nNothing can land until a person repairs it.", [FILE_NAME])
        findings = review_changes(self._workspace, self._protected, onto, tree) if self._registry else []
        blocked = [each.path for each in findings if each.blocking and each.path]
        if paths := [path for path in blocked if path not in waivers.protected_paths]:
            message = f"It changes what is protected: {format_list(paths)}. Undo that, or ask a person to review it."
            return Failure("not-ready", message, paths)
        return None

    def verify(self, commit: str, waivers: Waivers, override_reason: str | None = None) -> Verification:
        workspace = self._workspace
        trunk_rules = ActiveRegistry(self._registry or Registry(), "trunk", workspace.trunk)
        rules = candidate_registry(workspace, commit) if waivers.own_registry else trunk_rules
        head = repository.Head(commit, workspace.repo.resolve(commit, "tree") or "", f"landing in {self._route}")
        # A merged tree is nobody's work, so no worktree, intent or changeset may show this verdict as its own.
        candidate = pipeline.Candidate(head, rules, worktree=str(workspace.repo.common_dir))
        if waivers.own_registry and override_reason:
            candidate = candidate._replace(reasons=frozenset(["protected-path"]), override_reason=override_reason)
        return pipeline.run_verification(
            workspace, None, candidate._replace(base=self._tip, compares_failures=False), Options()
        )

    def verify_tip(self, waivers: Waivers) -> Verification | None:
        """Verify the target with nothing merged. Return None if it has no registry."""
        return self.verify(self._tip, waivers._replace(own_registry=False)) if self._registry else None

    @cached_property
    def _protected(self) -> Protected:
        return find_protected(self._workspace, self._registry or Registry(), self._tip, self._workspace.trunk.commit)

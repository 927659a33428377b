"""Verifies merged commits with the trunk's current registry."""

from functools import cached_property
from typing import Literal

from checks.config.registry import FILE_NAME, Registry
from checks.errors import GateError
from checks.text import format_list
from gate.git import repository, trees
from gate.git.trunk import find_trunk
from gate.landing.outcomes import Failure
from gate.landing.queue.waivers import Waivers
from gate.ledger.landings import Route
from gate.registry import ActiveRegistry, candidate_registry, registry_at
from gate.verify import pipeline
from gate.verify.protected import Protected, find_protected, review_changes
from gate.verify.reuse import Options
from gate.verify.verdicts import Verification
from gate.workspace import Workspace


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

    @property
    def has_landing_checks(self) -> bool:
        return any(check.stage == "land" for check in (self._registry or Registry()).checks.values())

    def verify(
        self, commit: str, waivers: Waivers, override_reason: str | None = None, *, base: str | None = None
    ) -> Verification:
        """Verify a commit in the clean checkout, with the tests of `base`, which defaults to the target's tip."""
        workspace = self._workspace
        trunk_rules = ActiveRegistry(self._registry or Registry(), "trunk", workspace.trunk)
        rules = candidate_registry(workspace, commit) if waivers.own_registry else trunk_rules
        head = repository.Head(commit, workspace.repo.resolve(commit, "tree") or "", f"landing in {self._route}")
        # A merged tree is nobody's work, so no worktree, intent or changeset may show this verdict as its own.
        candidate = pipeline.Candidate(head, rules, worktree=str(workspace.repo.common_dir))
        if waivers.own_registry and override_reason:
            candidate = candidate._replace(reasons=frozenset(["protected-path"]), override_reason=override_reason)
        return pipeline.run_verification(
            workspace, None, candidate._replace(base=base or self._tip, compares_failures=False), Options()
        )

    def verify_tip(self, waivers: Waivers) -> Verification | None:
        """Verify the target with nothing merged. Return None if it has no registry."""
        return self.verify(self._tip, waivers._replace(own_registry=False)) if self._registry else None

    @cached_property
    def _protected(self) -> Protected:
        return find_protected(self._workspace, self._registry or Registry(), self._tip, self._workspace.trunk.commit)

"""Judges merged trees by the trunk's registry as it stands at this landing, not as it stood at acceptance."""

from functools import cached_property
from typing import Literal

from checks.config.registry import FILE_NAME, Registry
from checks.errors import GateError
from checks.text import format_list
from gate.git.repository import Head
from gate.git.trees import Tree
from gate.git.trunk import find_trunk
from gate.landing.outcomes import Failure
from gate.landing.queue.waivers import Waivers
from gate.ledger.landings import Route
from gate.registry import ActiveRegistry, candidate_registry, registry_at
from gate.verify.clean_checkout import verify_in_clean_checkout
from gate.verify.pipeline import Candidate, Options
from gate.verify.protected import Protected, find_protected, review_changes
from gate.verify.verdicts import Verification
from gate.workspace import Workspace


class MergeVerifier:
    """For one tip of one target."""

    def __init__(self, workspace: Workspace, route: Route, tip: str) -> None:
        trunk = find_trunk(workspace.repo)
        # Unpushed commits of the local trunk do not land, so neither do they judge, unless only they have a registry.
        if route.remote and route.target == trunk.name and Tree(workspace.repo, tip).entry(FILE_NAME)[0]:
            trunk = trunk._replace(commit=tip)
        self._workspace, self._route, self._tip = workspace.with_trunk(trunk), route, tip
        self._standing: Registry | None = None
        self._malformed: str | None = None
        try:
            self._standing = registry_at(workspace, trunk.commit, trunk.name)
        except GateError as error:
            if error.code not in ("INVALID_REGISTRY", "RESOURCE_LIMIT"):
                raise
            self._malformed = error.message

    def strategy(self, commit: str) -> Literal["merge", "squash"]:
        return (self._standing or candidate_registry(self._workspace, commit).registry).landing.strategy

    def objection(self, onto: str, tree: str, waivers: Waivers) -> Failure | None:
        """To what a merge does to the gate. The merge is reviewed, since it can carry an edit along a rename."""
        if self._malformed:
            message = f"{self._malformed}\nNothing can land until a person repairs it."
            return Failure("not-ready", message, [FILE_NAME])
        findings = review_changes(self._workspace, self._protected, onto, tree) if self._standing else []
        if paths := [
            each.path for each in findings if each.blocking and each.path and each.path not in waivers.may_change
        ]:
            message = f"It changes what is protected: {format_list(paths)}. Undo that, or ask a person to review it."
            return Failure("not-ready", message, paths)
        return None

    def verify(self, commit: str, waivers: Waivers, override_reason: str | None = None) -> Verification:
        workspace = self._workspace
        if waivers.own_registry:
            rules = candidate_registry(workspace, commit)
        else:
            rules = ActiveRegistry(self._standing or Registry(), "trunk", workspace.trunk)
        head = Head(commit, workspace.repo.resolve(commit, "tree") or "", f"landing in {self._route}")
        # A merged tree is nobody's work, so no worktree, intent or changeset may show this verdict as its own.
        candidate = Candidate(head, rules, worktree=str(workspace.repo.common_dir))
        if waivers.own_registry and override_reason:
            candidate = candidate._replace(reasons=frozenset(["protected-path"]), override_reason=override_reason)
        return verify_in_clean_checkout(workspace, candidate, Options())

    def verify_tip(self, waivers: Waivers) -> Verification | None:
        """The target with nothing merged. None where it has no registry to be judged by."""
        return self.verify(self._tip, waivers._replace(own_registry=False)) if self._standing else None

    @cached_property
    def _protected(self) -> Protected:
        return find_protected(self._workspace, self._standing or Registry(), self._tip, self._workspace.trunk.commit)

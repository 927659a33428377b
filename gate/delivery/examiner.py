"""Judges merged trees by the trunk's registry as it stands at this landing, not as it stood at acceptance."""

from functools import cached_property
from typing import Literal

from checks.errors import GateError
from checks.registry import FILE_NAME, Registry
from checks.text import some
from gate.acceptance.clean_checkout import judge_in_clean_checkout
from gate.acceptance.judge import Options, open_verification
from gate.acceptance.protected import Protected, find_protected, review_changes
from gate.acceptance.rules import Rules, registry_at, rules_of_candidate
from gate.acceptance.verdicts import Verification
from gate.delivery.landings import Failure, Route
from gate.delivery.terms import Terms
from gate.git.repository import Head
from gate.git.trees import Tree
from gate.git.trunk import find_trunk
from gate.workspace import Workspace


class Examiner:
    """For one tip of one target."""

    def __init__(self, workspace: Workspace, route: Route, tip: str) -> None:
        self._workspace, self._route, self._tip = workspace, route, tip
        trunk = find_trunk(workspace.repo)
        # Unpushed commits of the local trunk do not land, so neither do they judge, unless only they have a registry.
        if route.remote and route.target == trunk.name and Tree(workspace.repo, tip).entry(FILE_NAME)[0]:
            trunk = trunk._replace(commit=tip)
        workspace.trunk = trunk
        self._standing: Registry | None = None
        self._malformed: str | None = None
        try:
            self._standing = registry_at(workspace, trunk.commit, trunk.name)
        except GateError as error:
            if error.code not in ("INVALID_REGISTRY", "RESOURCE_LIMIT"):
                raise
            self._malformed = error.message

    def strategy(self, commit: str) -> Literal["merge", "squash"]:
        return (self._standing or rules_of_candidate(self._workspace, commit).registry).landing.strategy

    def objection(self, onto: str, tree: str, terms: Terms) -> Failure | None:
        """To what a merge does to the gate. The merge is reviewed, since it can carry an edit along a rename."""
        if self._malformed:
            message = f"{self._malformed}\nNothing can land until a person repairs it."
            return Failure("not-ready", message, [FILE_NAME])
        findings = review_changes(self._workspace, self._protected, onto, tree) if self._standing else []
        if paths := [
            each.path for each in findings if each.blocking and each.path and each.path not in terms.may_change
        ]:
            message = f"It changes what is protected: {some(paths)}. Undo that, or ask a person to review it."
            return Failure("not-ready", message, paths)
        return None

    def judge(self, commit: str, terms: Terms, override_reason: str | None = None) -> Verification:
        workspace = self._workspace
        if terms.own_registry:
            rules = rules_of_candidate(workspace, commit)
        else:
            rules = Rules(self._standing or Registry(), "trunk", workspace.trunk)
        head = Head(commit, workspace.repo.resolve(commit, "tree") or "", f"landing in {self._route}")
        verification = open_verification(workspace, head, rules)
        # A merged tree is nobody's work: no worktree, intent or changeset should show this verdict as its own.
        verification.worktree = str(workspace.repo.common_dir)
        if terms.own_registry and override_reason:
            verification.reasons, verification.override_reason = ["protected-path"], override_reason
        return judge_in_clean_checkout(workspace, rules.registry, verification, Options())

    def judge_tip(self, terms: Terms) -> Verification | None:
        """The target with nothing merged. None where it has no registry to be judged by."""
        return self.judge(self._tip, terms._replace(own_registry=False)) if self._standing else None

    @cached_property
    def _protected(self) -> Protected:
        return find_protected(self._workspace, self._standing or Registry(), self._tip, self._workspace.trunk.commit)

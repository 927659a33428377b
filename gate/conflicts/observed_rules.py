"""The rules that compare a diff with its own intent, with other intents' scopes, and with other diffs."""

import os
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import permutations
from typing import Any, NamedTuple

from gate.conflicts.code.breakage import Break, Pairing
from gate.conflicts.code.changes import Edit, Use, read_changes
from gate.conflicts.code.languages.base import language_name
from gate.conflicts.code.parsing import Outlines
from gate.conflicts.code.resolver import Codebase
from gate.conflicts.observations import Observation, described, location_of, scope_of, significant_edits
from gate.conflicts.rules import MAX_EVIDENCE, DetectedConflict, ScopeOverlap, Side
from gate.conflicts.scopes import Overlap, overlap, overlaps, shape
from gate.conflicts.use_rules import Author, BrokenUse, describe_edit, use_conflicts
from gate.git.history import commits_between
from gate.ledger import intents, statuses
from gate.ledger.changesets import changesets_of_commits
from gate.ledger.scope import Scope
from gate.workspace import Workspace

_ON_DRIFT = "Undo that, or declare what the work does: foremerge intent revise --scope KIND:KEY=OPERATION"
_TEST_PATH = re.compile(r"(?i)(^|/)(tests?|__tests__|spec)/|(^|/)test_|[._](test|spec)\.|Tests?\.java$")


class Party(NamedTuple):
    intent: intents.Intent
    seen: Observation | None


class Observer:
    """Applies the rules and caches Git's answers, for one comparison. It runs Git only after an index match."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._repo = workspace, workspace.repo
        self._resolve, self._merge_base = cache(workspace.repo.resolve), cache(workspace.repo.merge_base)
        self._outlines = Outlines(workspace.repo)
        self._codebase = cache(partial(Codebase, self._outlines))
        self.changes = cache(partial(read_changes, self._outlines))

    def scope_overlaps(self, author: Party, planner: Party) -> Iterator[ScopeOverlap]:
        """Yield the overlaps of `author`'s diff with `planner`'s declared scopes in which either is destructive."""
        seen, declared = author.seen, planner.intent.scopes
        if not seen or not any(_collisions(seen.edits, declared)) or not self._still_exists(author):
            return
        if planner.seen and self._still_exists(planner) and self._builds_on(seen, planner.seen):
            return  # the diff already builds on the planner's work
        branch = planner.intent.branch and self._resolve(f"refs/heads/{planner.intent.branch}")
        base = self._fork_point(seen, branch or self._workspace.trunk.commit)
        edits = seen.edits if base == seen.base else significant_edits(self.changes(base, seen.tip).edits)
        for edit, planned, matched in _collisions(edits, declared):
            is_gone = self._is_gone(edit, seen.tip)
            if is_gone is not False and not self._names_another_symbol(planned, edit, seen):
                tree = base if scope_of(edit).destructive else seen.tip
                certain = bool(is_gone) and (matched.certain or self._is_unambiguous(edit, planned, tree))
                done = Side(author.intent, scope_of(edit), location_of(edit))
                yield ScopeOverlap(done, Side(planner.intent, planned), Overlap(matched.nesting, certain))

    def in_use(self, one: Party, other: Party) -> Iterator[DetectedConflict]:
        """Detect `removed_symbol_in_use` and `deprecated_symbol_in_use`, in both directions."""
        found = [
            BrokenUse(Author.of(remover.intent), Author.of(user.intent), *each)
            for remover, user in ((one, other), (other, one))
            for each in self._breaks(remover, user)
        ]
        return use_conflicts(found, other.intent)

    def against_target(self, party: Party, known: set[str]) -> Iterator[DetectedConflict]:
        """Detect broken uses between a diff and its target's commits since the fork. Skip the `known` causes."""
        intent, seen = party
        if not seen or not (seen.taken or seen.used) or intent.status not in statuses.UNACCEPTED:
            return
        tip = (intent.target and self._resolve(f"refs/heads/{intent.target}")) or self._workspace.trunk.commit
        fork = self._merge_base(seen.tip, tip) if tip != seen.base and self._still_exists(party) else None
        if fork is None or fork in (tip, seen.tip):
            return
        target = Author(None, intent.target or self._workspace.trunk.name)
        spans = {Author.of(intent): (self._fork_point(seen, tip), seen.tip), target: (fork, tip)}
        found = [
            BrokenUse(remover, user, *each)
            for remover, user in permutations(spans)
            if (seen.used if remover is target else seen.taken)
            for each in self._breaks_between(spans[remover], spans[user])
        ]
        yield from use_conflicts([each for each in found if each.cause not in known], None)

    def drift(self, party: Party) -> Iterator[DetectedConflict]:
        """Detect `scope_drift`: the diff removes something that its intent builds on, or does not mention."""
        intent, seen = party
        if not seen or not intent.scopes or not any(edit.effect in ("remove", "rename") for edit in seen.edits):
            return
        if not self._still_exists(party):
            return
        base = self._after_stacked_work(intent, seen)
        edits = seen.edits if base == seen.base else significant_edits(self.changes(base, seen.tip).edits)
        taken = {scope_of(edit): edit for edit in edits if edit.effect in ("remove", "rename")}
        allowed, against = set(), {}
        for scope, planned, matched in overlaps(taken, intent.scopes):
            is_declared = planned.destructive and (matched.nesting != "contains" or scope.kind == "file")
            is_inside_modified = planned.operation == "modify" and matched.nesting == "within"
            if is_declared or is_inside_modified:
                allowed.add(scope)
            elif not self._names_another_symbol(planned, taken[scope], seen):
                against[scope] = planned
        # An intent that names no code, or that is destructive, is not expected to list everything that it removes.
        is_exact = all(scope.kind in ("symbol", "file", "test") and not scope.destructive for scope in intent.scopes)
        drifted = [
            edit
            for scope, edit in taken.items()
            if scope not in allowed and (scope in against or is_exact) and _is_public(edit, against.get(scope))
            if self._is_gone(edit, seen.tip)
        ]
        if drifted:
            first, *rest = sorted(drifted, key=lambda edit: (scope_of(edit) not in against, not edit.name))
            plan = f"declared {against[scope_of(first)]}" if scope_of(first) in against else "declared no removal"
            more = f" and {len(rest)} more" if rest else ""
            message = f"{intent.agent_name} {plan}, but its commit {describe_edit(first)}{more}."
            evidence = {"rule": "FM-C006", "observed": [described(edit) for edit in [first, *rest][:MAX_EVIDENCE]]}
            causes = sorted(scope_of(edit).key for edit in drifted)
            subject = scope_of(first).kind_and_key
            yield DetectedConflict("scope_drift", "MEDIUM", 0.7, None, subject, message, _ON_DRIFT, evidence, causes)

    def _breaks(self, remover: Party, user: Party) -> list[Break]:
        given, used = remover.seen, user.seen
        if not given or not used or set(given.taken).isdisjoint(used.used):
            return []
        if not (self._still_exists(remover) and self._still_exists(user)):
            return []
        bases = self._fork_point(given, used.tip), self._fork_point(used, given.tip)
        return self._breaks_between((bases[0], given.tip), (bases[1], used.tip))

    def _breaks_between(self, given: tuple[str, str], used: tuple[str, str]) -> list[Break]:
        """Return the uses in `used` that `given` breaks. Each is a (base, tip) pair."""

        def search() -> list[Any]:
            breaks = Pairing(self._outlines, given[1], used[1]).breaks(self.changes(*given), self.changes(*used))
            return [(tuple(edit), tuple(use)) for edit, use in breaks]

        found = self._workspace.cache.remember(("breaks", given, used), search)
        return [Break(Edit(*edit), Use(*use)) for edit, use in found]

    def _still_exists(self, party: Party) -> bool:
        """Whether observed work still exists: Git has its commit, and it is accepted or has a branch or worktree."""
        intent, seen = party
        if not seen or not self._resolve(seen.tip):
            return False
        is_kept = intent.status not in statuses.UNACCEPTED or os.path.exists(intent.worktree or "")
        return is_kept or bool(intent.branch and self._resolve(f"refs/heads/{intent.branch}"))

    def _fork_point(self, seen: Observation, other_tip: str) -> str:
        """Return where a change forks from another branch. Commits that stacked branches share cause no conflict."""
        shared = self._merge_base(seen.tip, other_tip)
        if shared is None:
            return seen.tip
        return seen.base if shared == seen.base or self._repo.is_ancestor(shared, seen.base) else shared

    def _builds_on(self, seen: Observation, earlier: Observation) -> bool:
        """Whether `seen` contains the earlier work, as commits or, after a squash, as identical files."""
        if not earlier.edits:
            return False
        if self._repo.is_ancestor(earlier.tip, seen.tip):
            return True
        ours, theirs = self._codebase(seen.base).files, self._codebase(earlier.tip).files
        return all(ours.get(edit.path) == theirs.get(edit.path) for edit in earlier.edits)

    def _after_stacked_work(self, intent: intents.Intent, seen: Observation) -> str:
        """Return the newest ancestor of the tip that another intent has published, or else the base."""
        below = commits_between(self._repo, seen.base, seen.tip)[1:1000]
        changesets = changesets_of_commits(self._workspace.ledger, below)
        published = {each.git_ref for each in changesets if each.intent_id != intent.id}
        return next((commit for commit in below if commit in published), seen.base)

    def _is_gone(self, edit: Edit, tip: str) -> bool | None:
        """Whether a removed name no longer resolves (it may still be inherited). None if that cannot be determined."""
        code = self._codebase(tip)
        if edit.effect not in ("remove", "rename") or not edit.name or edit.path not in code.files:
            return True
        result = code.resolve(edit.path, tuple(edit.name.split(".")))
        if result.found:
            return False
        return True if result.missing else None

    def _names_another_symbol(self, planned: Scope, edit: Edit, seen: Observation) -> bool:
        """Whether the declared scope names another symbol, which differs from the edited one only in case.

        Case is normally ignored, but not if the file has, or will have, both `Config` and `config`.
        """
        by_lower_case = {name.lower(): name for name in edit.name.split(".")}
        names = shape(planned).names
        others = {name for name in names if by_lower_case.get(name.lower(), name) != name} - {*by_lower_case.values()}
        if not others:
            return False
        commits = (seen.base, seen.tip)
        defined = (name for commit in commits for name in self._codebase(commit).outline(edit.path).definitions)
        is_new = planned.operation == "add" and names[-1] in others
        return is_new or any(name.rpartition(".")[2] in others for name in defined)

    def _is_unambiguous(self, edit: Edit, planned: Scope, commit: str) -> bool:
        """Whether a scope that was declared without its module can only mean the edited symbol."""
        name = next((name for name in shape(planned).names if name in edit.name.split(".")), None)
        is_new = planned.operation == "add" and (name,) == shape(planned).names[-1:]
        if name is None or planned.kind != "symbol" or is_new:
            return False
        if edit.effect == "add" and name == edit.name.rpartition(".")[2]:
            return False  # a new symbol cannot be the one that another agent plans to replace
        same_name = [
            each
            for path, outline in (self._codebase(commit).files_containing(name) or {}).items()
            for each in outline.definitions
            if each.rpartition(".")[2] == name and overlap(planned, Scope("symbol", f"{path}::{each}"))
        ]
        return len(same_name) == 1


def _collisions(edits: list[Edit], declared: list[Scope]) -> Iterator[tuple[Edit, Scope, Overlap]]:
    """Yield each edit and declared scope that overlap destructively. Files match files, and symbols symbols."""
    by_scope = {scope_of(edit): edit for edit in edits} if declared else {}
    for scope, planned, matched in overlaps(by_scope, declared):
        edit = by_scope[scope]
        unparsed_file_goes = scope.destructive and not language_name(edit.path)
        same_level = (planned.kind == "file") != bool(edit.name)
        if (scope.destructive or planned.destructive) and (same_level or unparsed_file_goes):
            yield edit, planned, matched


def _is_public(edit: Edit, planned: Scope | None) -> bool:
    """Whether removing this counts as drift. A private helper or a test counts only if the intent names it."""
    leaf = edit.name.rpartition(".")[2]
    is_named = planned is not None and shape(planned).parts[-1] == shape(scope_of(edit)).parts[-1]
    return is_named or not (leaf.startswith(("_", "#")) or _TEST_PATH.search(edit.path))

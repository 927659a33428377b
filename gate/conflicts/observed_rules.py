"""The rules that hold a diff against its own declaration, against other plans, and against other diffs."""

import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import permutations
from typing import Any, NamedTuple

from gate.conflicts import advice
from gate.conflicts.code.breakage import Break, Pairing
from gate.conflicts.code.changes import Changes, Edit, Use, read_changes
from gate.conflicts.code.languages import language_name
from gate.conflicts.code.parsing import Outlines
from gate.conflicts.code.resolver import Codebase
from gate.conflicts.observations import Observation, described, place_of, scope_of, telling
from gate.conflicts.rules import MAX_EVIDENCE, DetectedConflict, ScopeOverlap, Side
from gate.conflicts.scopes import Overlap, overlap, overlaps, shape
from gate.conflicts.use_rules import Broken, Doer, told, use_clashes
from gate.git.history import commits_between
from gate.ledger.changesets import changesets_of_commits
from gate.ledger.intents import Intent
from gate.ledger.scope import Scope
from gate.ledger.statuses import UNACCEPTED
from gate.workspace import Workspace

_TEST_PATH = re.compile(r"(?i)(^|/)(tests?|__tests__|spec)/|(^|/)test_|[._](test|spec)\.|Tests?\.java$")


class Party(NamedTuple):
    intent: Intent
    seen: Observation | None


class Observer:
    """For one comparison. It asks Git only once the index has given a lead."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._repo = workspace, workspace.repo
        self._resolve, self._merge_base = cache(workspace.repo.resolve), cache(workspace.repo.merge_base)
        self._outlines = Outlines(workspace.repo)
        self._codebases: dict[str, Codebase] = {}
        self._changes: dict[tuple[str, str], Changes] = {}

    def changes(self, base: str, tip: str) -> Changes:
        if (base, tip) not in self._changes:
            self._changes[base, tip] = read_changes(self._outlines, base, tip)
        return self._changes[base, tip]

    def meetings(self, doer: Party, planner: Party) -> Iterator[ScopeOverlap]:
        """Where what `doer` did meets what `planner` declared, and one of them destroys."""
        seen, declared = doer.seen, planner.intent.scopes
        if not seen or not any(_collisions(seen.edits, declared)) or not self._stands(doer):
            return
        if planner.seen and self._stands(planner) and self._builds_on(seen, planner.seen):
            return  # it was written with that work in view
        branch = planner.intent.branch and self._resolve(f"refs/heads/{planner.intent.branch}")
        base = self._own_base(seen, branch or self._workspace.trunk.commit)
        edits = seen.edits if base == seen.base else telling(self.changes(base, seen.tip).edits)
        for edit, planned, met in _collisions(edits, declared):
            is_gone = self._is_gone(edit, seen.tip)
            if is_gone is not False and not self._means_another(planned, edit, seen):
                tree = base if scope_of(edit).destructive else seen.tip
                certain = bool(is_gone) and (met.certain or self._is_the_only(edit, planned, tree))
                done = Side(doer.intent, scope_of(edit), place_of(edit))
                yield ScopeOverlap(done, Side(planner.intent, planned), Overlap(met.nesting, certain))

    def in_use(self, one: Party, other: Party) -> Iterator[DetectedConflict]:
        """`removed_symbol_in_use` and `deprecated_symbol_in_use`, in both directions."""
        found = [
            Broken(Doer.of(giver.intent), Doer.of(user.intent), *each)
            for giver, user in ((one, other), (other, one))
            for each in self._breaks(giver, user)
        ]
        return use_clashes(found, other.intent)

    def against_target(self, party: Party, known: set[str]) -> Iterator[DetectedConflict]:
        """The same, between a diff and what its target has gained since they parted, less the `known` causes."""
        intent, seen = party
        if not seen or not (seen.taken or seen.used) or intent.status not in UNACCEPTED:
            return
        tip = (intent.target and self._resolve(f"refs/heads/{intent.target}")) or self._workspace.trunk.commit
        fork = self._merge_base(seen.tip, tip) if tip != seen.base and self._stands(party) else None
        if fork is None or fork in (tip, seen.tip):
            return
        target = Doer(None, intent.target or self._workspace.trunk.name)
        spans = {Doer.of(intent): (self._own_base(seen, tip), seen.tip), target: (fork, tip)}
        found = [
            Broken(giver, user, *each)
            for giver, user in permutations(spans)
            if (seen.used if giver is target else seen.taken)
            for each in self._breaks_between(spans[giver], spans[user])
        ]
        yield from use_clashes([each for each in found if each.cause not in known], None)

    def drift(self, party: Party) -> Iterator[DetectedConflict]:
        """`scope_drift`: the diff takes away something that the plan said it would build on, or did not mention."""
        intent, seen = party
        if not seen or not intent.scopes or not any(edit.effect in ("remove", "rename") for edit in seen.edits):
            return
        if not self._stands(party):
            return
        base = self._after_stacked_work(intent, seen)
        edits = seen.edits if base == seen.base else telling(self.changes(base, seen.tip).edits)
        taken = {scope_of(edit): edit for edit in edits if edit.effect in ("remove", "rename")}
        allowed, against = set(), {}
        for scope, planned, met in overlaps(taken, intent.scopes):
            if (planned.destructive and (met.nesting != "contains" or scope.kind == "file")) or (
                planned.operation == "modify" and met.nesting == "within"
            ):
                allowed.add(scope)
            elif not self._means_another(planned, taken[scope], seen):
                against[scope] = planned
        # A plan that names no code, or that pulls something down, cannot be expected to list all that goes with it.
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
            explanation = (
                f"{intent.agent_name} {plan}, but its commit {told(first)}{f' and {len(rest)} more' if rest else ''}."
            )
            evidence = {"rule": "FM-C006", "observed": [described(edit) for edit in [first, *rest][:MAX_EVIDENCE]]}
            causes = sorted(scope_of(edit).key for edit in drifted)
            yield DetectedConflict(
                "scope_drift", "MEDIUM", 0.7, None, scope_of(first).place, explanation, advice.DRIFT, evidence, causes
            )

    def _breaks(self, giver: Party, user: Party) -> list[Break]:
        given, used = giver.seen, user.seen
        if not given or not used or set(given.taken).isdisjoint(used.used) or not all(map(self._stands, (giver, user))):
            return []
        bases = self._own_base(given, used.tip), self._own_base(used, given.tip)
        return self._breaks_between((bases[0], given.tip), (bases[1], used.tip))

    def _breaks_between(self, given: tuple[str, str], used: tuple[str, str]) -> list[Break]:
        """Each side is a base and a tip."""

        def search() -> list[Any]:
            breaks = Pairing(self._outlines, given[1], used[1]).breaks(self.changes(*given), self.changes(*used))
            return [(tuple(edit), tuple(use)) for edit, use in breaks]

        found = self._workspace.cache.remember(("breaks", given, used), search)
        return [Break(Edit(*edit), Use(*use)) for edit, use in found]

    def _stands(self, party: Party) -> bool:
        """False for work that was thrown away with its branch and its worktree, or whose commit Git has pruned."""
        intent, seen = party
        if not seen or not self._resolve(seen.tip):
            return False
        in_hand = intent.status not in UNACCEPTED or os.path.exists(intent.worktree or "")
        return in_hand or bool(intent.branch and self._resolve(f"refs/heads/{intent.branch}"))

    def _own_base(self, seen: Observation, other_tip: str) -> str:
        """Where a change parts from another branch. Stacked branches share commits, which are neither's to clash on."""
        shared = self._merge_base(seen.tip, other_tip)
        if shared is None:
            return seen.tip
        return seen.base if shared == seen.base or self._repo.is_ancestor(shared, seen.base) else shared

    def _builds_on(self, seen: Observation, earlier: Observation) -> bool:
        """Whether the earlier work is already there: as commits or, after a squash, as the same files."""
        if not earlier.edits:
            return False
        if self._repo.is_ancestor(earlier.tip, seen.tip):
            return True
        ours, theirs = self._codebase(seen.base).files, self._codebase(earlier.tip).files
        return all(ours.get(edit.path) == theirs.get(edit.path) for edit in earlier.edits)

    def _after_stacked_work(self, intent: Intent, seen: Observation) -> str:
        """The newest commit below the tip that another branch has offered, else the base."""
        below = commits_between(self._repo, seen.base, seen.tip)[1:1000]
        changesets = changesets_of_commits(self._workspace.ledger, below)
        offered = {each.git_ref for each in changesets if each.intent_id != intent.id}
        return next((commit for commit in below if commit in offered), seen.base)

    def _is_gone(self, edit: Edit, tip: str) -> bool | None:
        """False where a removed name is still to be had, as by inheritance; None where that cannot be told."""
        code = self._codebase(tip)
        if edit.effect not in ("remove", "rename") or not edit.name or edit.path not in code.files:
            return True
        result = code.resolve(edit.path, tuple(edit.name.split(".")))
        return False if result.found else True if result.missing else None

    def _means_another(self, planned: Scope, edit: Edit, seen: Observation) -> bool:
        """Case is ignored in a plan, but not where the file has, or is to get, both `Config` and `config`."""
        format_command = {name.lower(): name for name in edit.name.split(".")}
        names = shape(planned).names
        others = {name for name in names if format_command.get(name.lower(), name) != name} - {*format_command.values()}
        return bool(others) and (
            (planned.operation == "add" and names[-1] in others)
            or any(
                name.rpartition(".")[2] in others
                for commit in (seen.base, seen.tip)
                for name in self._codebase(commit).outline(edit.path).definitions
            )
        )

    def _is_the_only(self, edit: Edit, planned: Scope, commit: str) -> bool:
        """Whether a scope that was declared without its module can only mean the symbol that this edit is in."""
        name = next((name for name in shape(planned).names if name in edit.name.split(".")), None)
        if (
            name is None
            or planned.kind != "symbol"
            or (planned.operation == "add" and name == shape(planned).names[-1])
        ):
            return False
        if edit.effect == "add" and name == edit.name.rpartition(".")[2]:
            return False  # a new symbol is not the one that somebody plans to replace
        namesakes = [
            each
            for path, outline in (self._codebase(commit).mentioning(name) or {}).items()
            for each in outline.definitions
            if each.rpartition(".")[2] == name and overlap(planned, Scope("symbol", f"{path}::{each}"))
        ]
        return len(namesakes) == 1

    def _codebase(self, commit: str) -> Codebase:
        return self._codebases.setdefault(commit, Codebase(self._outlines, commit))


def _collisions(edits: list[Edit], declared: list[Scope]) -> Iterator[tuple[Edit, Scope, Overlap]]:
    """A plan about a file is met by what happens to the file, and a plan about a symbol by what happens to that."""
    by_scope = {scope_of(edit): edit for edit in edits} if declared else {}
    for scope, planned, met in overlaps(by_scope, declared):
        edit = by_scope[scope]
        unparsed_file_goes = scope.destructive and not language_name(edit.path)
        if (scope.destructive or planned.destructive) and (
            (planned.kind == "file") != bool(edit.name) or unparsed_file_goes
        ):
            yield edit, planned, met


def _is_public(edit: Edit, planned: Scope | None) -> bool:
    """Private helpers and tests come and go in honest work, unless the plan names that very one."""
    leaf = edit.name.rpartition(".")[2]
    is_named = planned is not None and shape(planned).parts[-1] == shape(scope_of(edit)).parts[-1]
    return is_named or not (leaf.startswith(("_", "#")) or _TEST_PATH.search(edit.path))

"""The rules that hold a diff against its own declaration, against other plans, and against other diffs."""

import os
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from gate.coordination import advice
from gate.coordination.code.breakage import Break, Pairing
from gate.coordination.code.changes import Changes, Edit, Use, read_changes
from gate.coordination.code.languages import language_name
from gate.coordination.code.parsing import Outlines
from gate.coordination.code.resolver import Codebase
from gate.coordination.lifecycle import UNACCEPTED
from gate.coordination.observations import Observation, described, place_of, scope_of, telling
from gate.coordination.records import Clash, Intent, Severity
from gate.coordination.rules import DONE, MAX_EVIDENCE, Meeting, Side
from gate.coordination.scopes import Overlap, Scope, overlap, overlaps, shape
from gate.git.history import commits_between
from gate.workspace import Workspace

_TEST_PATH = re.compile(r"(?i)(^|/)(tests?|__tests__|spec)/|(^|/)test_|[._](test|spec)\.|Tests?\.java$")


class Party(NamedTuple):
    intent: Intent
    seen: Observation | None


class Observer:
    """For one comparison. It asks Git only once the index has given a lead."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._repo = workspace, workspace.repo
        self._resolve = cache(workspace.repo.resolve)
        self._outlines = Outlines(workspace.repo)
        self._codebases: dict[str, Codebase] = {}
        self._changes: dict[tuple[str, str], Changes] = {}

    def changes(self, base: str, tip: str) -> Changes:
        if (base, tip) not in self._changes:
            self._changes[base, tip] = read_changes(self._outlines, base, tip)
        return self._changes[base, tip]

    def meetings(self, doer: Party, planner: Party) -> Iterator[Meeting]:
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
            if is_gone is not False:
                tree = base if scope_of(edit).destructive else seen.tip
                certain = bool(is_gone) and (met.certain or self._is_the_only(edit, planned, tree))
                done = Side(doer.intent, scope_of(edit), place_of(edit))
                yield Meeting(done, Side(planner.intent, planned), Overlap(met.nesting, certain))

    def in_use(self, one: Party, other: Party) -> Iterator[Clash]:
        """`removed_symbol_in_use` and `deprecated_symbol_in_use`, in both directions."""
        found = [
            (giver, user, each) for giver, user in ((one, other), (other, one)) for each in self._breaks(giver, user)
        ]
        found.sort(key=lambda each: (_severity(each[2].edit), each[2].edit[:2], each[2].use.path, each[2].use.line))
        for kind, rule in (("removed_symbol_in_use", "FM-C007"), ("deprecated_symbol_in_use", "FM-C008")):
            same = [each for each in found if (each[2].edit.effect == "deprecate") == (rule == "FM-C008")]
            if not same:
                continue
            giver, user, (edit, use) = same[0]
            severity, names = _severity(edit), (giver.intent.agent_name, user.intent.agent_name)
            explanation = (
                f"{names[0]}'s commit {_told(edit)}, and {names[1]}'s adds a use of it ({use.path}:{use.line})."
            )
            causes = sorted({f"{_severity(each.edit)} {scope_of(each.edit).key}" for _, _, each in same})
            if len(causes) > 1:
                explanation += f" So it is with {len(causes) - 1} more."
            evidence = {"rule": rule, "uses": [_use(*each) for each in same[:MAX_EVIDENCE]]}
            suggestion, score = (
                advice.for_use(edit.effect, edit.name or edit.path, edit.to, *names),
                1.0 if severity == "HIGH" else 0.7,
            )
            yield Clash(
                kind, severity, score, other.intent, scope_of(edit).place, explanation, suggestion, evidence, causes
            )

    def drift(self, party: Party) -> Iterator[Clash]:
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
            else:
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
                f"{intent.agent_name} {plan}, but its commit {_told(first)}{f' and {len(rest)} more' if rest else ''}."
            )
            evidence = {"rule": "FM-C006", "observed": [described(edit) for edit in [first, *rest][:MAX_EVIDENCE]]}
            causes = sorted(scope_of(edit).key for edit in drifted)
            yield Clash(
                "scope_drift", "MEDIUM", 0.7, None, scope_of(first).place, explanation, advice.DRIFT, evidence, causes
            )

    def _breaks(self, giver: Party, user: Party) -> list[Break]:
        given, used = giver.seen, user.seen
        if not given or not used or set(given.taken).isdisjoint(used.used) or not all(map(self._stands, (giver, user))):
            return []

        def search() -> list[Any]:
            bases = self._own_base(given, used.tip), self._own_base(used, given.tip)
            changes = self.changes(bases[0], given.tip), self.changes(bases[1], used.tip)
            return [
                (tuple(edit), tuple(use)) for edit, use in Pairing(self._outlines, given.tip, used.tip).breaks(*changes)
            ]

        found = self._workspace.cache.remember(("breaks", given[1:3], used[1:3]), search)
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
        shared = self._repo.merge_base(seen.tip, other_tip)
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
        query = "SELECT git_ref FROM changesets WHERE git_ref IN (SELECT value FROM json_each(?)) AND +intent_id != ?"
        offered = {row["git_ref"] for row in self._workspace.ledger.rows(query, below, intent.id)}
        return next((commit for commit in below if commit in offered), seen.base)

    def _is_gone(self, edit: Edit, tip: str) -> bool | None:
        """False where a removed name is still to be had, as by inheritance; None where that cannot be told."""
        code = self._codebase(tip)
        if edit.effect not in ("remove", "rename") or not edit.name or edit.path not in code.files:
            return True
        result = code.resolve(edit.path, tuple(edit.name.split(".")))
        return False if result.found else True if result.missing else None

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


def _severity(edit: Edit) -> Severity:
    """A move loses nothing, and an import mends it."""
    return "HIGH" if edit.effect in ("remove", "rename") else "MEDIUM"


def _told(edit: Edit) -> str:
    what = f"the import of {edit.name}" if edit.role == "import" else edit.name
    done = f"{DONE[edit.effect]} {what} ({place_of(edit)})" if what else f"{DONE[edit.effect]} {edit.path}"
    return f"{done} to {edit.to}" if edit.to else done


def _use(giver: Party, user: Party, found: Break) -> dict[str, Any]:
    edit, use = found
    return {
        "symbol": edit.name or edit.path,
        "operation": edit.effect,
        "to": edit.to,
        "definition": {
            "intent_id": giver.intent.id,
            "agent": giver.intent.agent_name,
            "path": edit.path,
            "line": edit.line or None,
        },
        "use": {"intent_id": user.intent.id, "agent": user.intent.agent_name, "path": use.path, "line": use.line},
    }

"""Finds where one change uses a symbol that another change removes or deprecates.

A matching name is not enough. A use is broken if it resolves to the removed symbol in its own tree, and it still exists
but resolves to nothing in the merged tree. So same-named symbols, re-exports and moved callers are not reported.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from gate.conflicts.code.changes import Changes, Edit, Use, search_name
from gate.conflicts.code.outline import Chain
from gate.conflicts.code.parsing import Outlines
from gate.conflicts.code.resolver import Codebase, Resolution

TAKEN_AWAY = ("remove", "rename", "move", "deprecate")


class Break(NamedTuple):
    edit: Edit
    use: Use


class Pairing:
    """Two commits: the `provider`, which may remove symbols, and the `user`, which may use them."""

    def __init__(self, outlines: Outlines, provider: str, user: str) -> None:
        self._outlines = outlines
        self._commits = (provider, user)
        self._provider = Codebase(outlines, provider)
        self._user = Codebase(outlines, user)
        self._in_subtype: dict[Edit, bool] = {}

    def breaks(self, provided: Changes, used: Changes) -> Iterator[Break]:
        taken = {(edit.path, edit.name): edit for edit in provided.edits if edit.effect in TAKEN_AWAY}
        names = {search_name(edit) for edit in taken.values()}
        for use in used.uses:
            if names.isdisjoint(use.names):
                continue
            on_trail = [taken[step] for step in self._user.resolve(use.path, use.chain).trail if step in taken]
            removed = [edit for edit in on_trail if edit.effect != "deprecate"]
            if removed and self._is_broken(use, removed):
                # Report the definition itself in preference to its module or a re-export of it.
                yield Break(min(removed, key=lambda edit: (not edit.name, edit.role == "import")), use)
            elif deprecated := [edit for edit in on_trail if edit.effect == "deprecate"]:
                # The provider may have redirected the name, for example by removing a deprecated base class.
                trail = self._merged.resolve(use.path, use.chain).trail
                if still_used := [edit for edit in deprecated if (edit.path, edit.name) in trail]:
                    yield Break(still_used[0], use)

    def _is_broken(self, use: Use, removed: list[Edit]) -> bool:
        merged = self._merged
        if use.path in merged.replaced:  # its imports depend on how the text conflict is resolved
            merged = merged.with_blob(use.path, self._user.files[use.path])
        chains = self._chains_after_merge(use, merged)
        is_unresolved = bool(chains) and all(self._fails_at(merged.resolve(use.path, each), removed) for each in chains)
        return is_unresolved and not any(map(self._remains_in_subtype, removed))

    def _chains_after_merge(self, use: Use, merged: Codebase) -> set[Chain]:
        """Return the use's chains after the merge, if any. A bare call in Java may resolve to another class."""
        before, after = (code.outline(use.path).references for code in (self._user, merged))
        chains = {each.chain for each in after if each.chain == use.chain}
        if use.path.endswith(".java"):
            callers = {each.within for each in before if each.chain == use.chain}
            known = {each.chain for each in before}
            new_chains = {each.chain for each in after if each.within in callers} - known
            chains |= {chain for chain in new_chains if chain[-1] == use.chain[-1]}
        return chains

    def _remains_in_subtype(self, edit: Edit) -> bool:
        """Whether a subtype still has the removed member. A value declared as the base type may be that subtype."""
        *owners, member = edit.name.split(".")
        if owners and edit not in self._in_subtype:
            outlines = (self._provider.files_containing(owners[-1]) or {}).values()
            self._in_subtype[edit] = any(
                f"{name}.{member}" in outline.definitions and any(base[-1] == owners[-1] for base in definition.bases)
                for outline in outlines
                for name, definition in outline.definitions.items()
            )
        return self._in_subtype.get(edit, False)

    def _fails_at(self, after: Resolution, removed: list[Edit]) -> bool:
        if after.outside:
            return bool(self._user.locate(*after.outside)) if after.outside[0] in self._user.files else False
        return any(after.missing in (edit.name.rpartition(".")[2], search_name(edit)) for edit in removed)

    @cached_property
    def _merged(self) -> Codebase:
        """Return the merged tree, with the provider's blob for each file that has a text conflict."""
        from gate.git.diffs.merges import sandbox

        with sandbox(self._outlines.repo, keep=True) as scratch:
            tree, paths = scratch.merge(*self._commits)
        conflicts = {path: self._provider.files[path] for path in paths or () if path in self._provider.files}
        return Codebase(self._outlines, tree, conflicts)

"""Where one change uses what another takes away or deprecates.

A shared name is only a lead. A use is broken if it reaches the removed symbol in its own tree, and is still there,
reaching nothing, in the tree that Git would make of both. So namesakes, re-exports and callers that moved give nothing.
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
    """Two commits: the `giver`, which may take symbols away, and the `user`."""

    def __init__(self, outlines: Outlines, giver: str, user: str) -> None:
        self._outlines, self._commits = outlines, (giver, user)
        self._giver, self._user = Codebase(outlines, giver), Codebase(outlines, user)
        self._left: dict[Edit, bool] = {}

    def breaks(self, given: Changes, used: Changes) -> Iterator[Break]:
        taken = {(edit.path, edit.name): edit for edit in given.edits if edit.effect in TAKEN_AWAY}
        names = {search_name(edit) for edit in taken.values()}
        for use in used.uses:
            if names.isdisjoint(use.names):
                continue
            passed = [taken[step] for step in self._user.resolve(use.path, use.chain).trail if step in taken]
            gone = [edit for edit in passed if edit.effect != "deprecate"]
            if gone and self._is_broken(use, gone):
                # Of a removed module, a re-export of its class and that class, the class is what people look for.
                yield Break(min(gone, key=lambda edit: (not edit.name, edit.role == "import")), use)
            elif deprecated := [edit for edit in passed if edit.effect == "deprecate"]:
                # The giver may have led this very name elsewhere, as by taking a deprecated base off its class.
                trail = self._merged.resolve(use.path, use.chain).trail
                yield from [Break(edit, use) for edit in deprecated if edit[:2] in trail][:1]

    def _is_broken(self, use: Use, gone: list[Edit]) -> bool:
        merged = self._merged
        if use.path in merged.replaced:  # whoever settles that file's conflict will choose what its names mean
            merged = merged.with_blob(use.path, self._user.files[use.path])
        chains = self._spellings(use, merged)
        return (
            bool(chains)
            and all(self._fails_at(merged.resolve(use.path, chain), gone) for chain in chains)
            and not any(map(self._is_left_to_subtypes, gone))
        )

    def _spellings(self, use: Use, merged: Codebase) -> set[Chain]:
        """How the use reads after the merge, if it is still there. A bare call in Java may fall to another class."""
        before, after = (code.outline(use.path).references for code in (self._user, merged))
        chains = {each.chain for each in after if each.chain == use.chain}
        if use.path.endswith(".java"):
            places, known = {each.within for each in before if each.chain == use.chain}, {each.chain for each in before}
            there = {each.chain for each in after if each.within in places} - known
            chains |= {chain for chain in there if chain[-1] == use.chain[-1]}
        return chains

    def _is_left_to_subtypes(self, edit: Edit) -> bool:
        """A value that is declared as the base type may well be one of those that still have the member."""
        *owners, member = edit.name.split(".")
        if owners and edit not in self._left:
            outlines = (self._giver.mentioning(owners[-1]) or {}).values()
            self._left[edit] = any(
                f"{name}.{member}" in outline.definitions and any(base[-1] == owners[-1] for base in definition.bases)
                for outline in outlines
                for name, definition in outline.definitions.items()
            )
        return self._left.get(edit, False)

    def _fails_at(self, after: Resolution, gone: list[Edit]) -> bool:
        if after.outside:
            return bool(self._user.locate(*after.outside)) if after.outside[0] in self._user.files else False
        return any(after.missing in (edit.name.rpartition(".")[2], search_name(edit)) for edit in gone)

    @cached_property
    def _merged(self) -> Codebase:
        """The merged tree. For a file that conflicts as text, the giver's blob stands in."""
        from gate.git.merges import sandbox

        with sandbox(self._outlines.repo, keep=True) as scratch:
            tree, paths = scratch.merge(*self._commits)
        conflicts = {path: self._giver.files[path] for path in paths or () if path in self._giver.files}
        return Codebase(self._outlines, tree, conflicts)

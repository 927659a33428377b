"""Where one change uses what another takes away or deprecates.

A shared name is only a lead. A use is broken if it reaches the removed symbol in its own tree, and is still there,
reaching nothing, in the tree that Git would make of both. So namesakes, re-exports and callers that moved give nothing.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from gate.coordination.code.changes import Changes, Edit, Use, search_name
from gate.coordination.code.parsing import Outlines
from gate.coordination.code.resolver import Codebase, Resolution
from gate.git.merges import sandbox

TAKEN_AWAY = ("remove", "rename", "move", "deprecate")


class Break(NamedTuple):
    edit: Edit
    use: Use


class Pairing:
    """Two commits: the `giver`, which may take symbols away, and the `user`."""

    def __init__(self, outlines: Outlines, giver: str, user: str) -> None:
        self._outlines, self._commits = outlines, (giver, user)
        self._user = Codebase(outlines, user)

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
                yield Break(deprecated[0], use)

    def _is_broken(self, use: Use, gone: list[Edit]) -> bool:
        merged, conflicts = self._merged
        if use.path in conflicts:  # whoever settles that file will choose what its names mean
            merged = Codebase(self._outlines, self._tree, {**conflicts, use.path: self._user.files[use.path]})
        if not any(reference.chain == use.chain for reference in merged.outline(use.path).references):
            return False
        return self._fails_at(merged.resolve(use.path, use.chain), gone)

    def _fails_at(self, after: Resolution, gone: list[Edit]) -> bool:
        if after.outside:
            return bool(self._user.locate(*after.outside)) if after.outside[0] in self._user.files else False
        return any(after.missing in (edit.name.rpartition(".")[2], search_name(edit)) for edit in gone)

    @cached_property
    def _merged(self) -> tuple[Codebase, dict[str, str]]:
        """The merged tree, and the files that conflict as text, for which the giver's blob stands in."""
        with sandbox(self._outlines.repo, keep=True) as scratch:
            self._tree, paths = scratch.merge(*self._commits)
        giver = Codebase(self._outlines, self._commits[0])
        conflicts = {path: giver.files[path] for path in paths or () if path in giver.files}
        return Codebase(self._outlines, self._tree, conflicts), conflicts

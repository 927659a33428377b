"""Diagnoses the tracked paths that can be absent or point outside the checkout: submodules, LFS files and links."""

import os
from collections.abc import Iterator

from checks.context import CheckContext
from checks.files.checkout import Checkout, Layout, is_within, joined
from checks.files.memo import Reads, memoised, per_index
from checks.findings import Finding, Fix, blocker
from checks.text import format_list

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def examine_layout(checkout: Checkout, contexts: list[CheckContext]) -> list[Finding]:
    """Add findings to every check, since any check may read any tracked path. Return the ones that have a fix."""
    layout = Layout(*per_index(checkout, "layout", lambda: tuple(checkout.git.layout())))
    findings = [*_empty_submodules(checkout, ".", layout.submodules), *_pointers(checkout, layout.large_files)]
    targets = {link: os.path.realpath(checkout.root / link) for link in layout.links}
    for context in contexts:
        context.findings += findings
        for link, target in targets.items():
            if os.path.exists(target) and not context.foreign(link, target, "is a tracked link to"):
                context.depends_on(link, [target])
    return findings


def _empty_submodules(checkout: Checkout, parent: str, tracked: list[str] | None = None) -> Iterator[Finding]:
    """Report empty submodules, at any depth. If `tracked` is given, other entries in .gitmodules are skipped."""

    def read(reads: Reads) -> list[tuple[str, bool]]:
        file = checkout.root / parent / ".gitmodules"
        return checkout.git.submodule_paths(file) if reads.watch(file) else []

    if tracked == []:
        return
    for name, is_updated in memoised(checkout, ("submodules", parent), read):
        path = joined(parent, name)
        if path == parent or not is_within(path, parent) or (tracked is not None and name not in tracked):
            continue
        if (checkout.root / path / ".git").exists():
            yield from _empty_submodules(checkout, path)
        elif is_updated and (checkout.root / path).is_dir():
            command = ["git", "submodule", "update", "--init", "--recursive", "--", name]
            fix = Fix(path, command, parent, stage="checkout")
            yield blocker("missing-dependency", path, f"The submodule {path} is empty", fix)


def _pointers(checkout: Checkout, large_files: list[str]) -> Iterator[Finding]:
    def find(reads: Reads) -> list[str]:
        reads.watch(checkout.git.index)
        return [path for path in large_files if reads.content(checkout.root / path, len(_LFS_POINTER)) == _LFS_POINTER]

    if pointers := large_files and memoised(checkout, "pointers", find):
        fix = Fix(pointers[0], ["git", "lfs", "pull"], stage="checkout")
        message = f"Git LFS has left a pointer in place of {format_list(pointers)}"
        yield blocker("missing-dependency", pointers[0], message, fix, "git lfs install && git lfs pull")

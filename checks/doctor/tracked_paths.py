"""Tracked paths that a checkout can lack, or that can lead out of it: submodules, LFS files and links."""

import os
import re
from collections.abc import Iterator

from checks.context import CheckContext
from checks.files.checkout import Checkout, Layout, joined
from checks.files.memo import Reads, memoised, per_index
from checks.findings import Finding, Fix, blocker
from checks.text import format_list

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def examine_layout(checkout: Checkout, contexts: list[CheckContext]) -> list[Finding]:
    """Any check may read any tracked path, so these findings affect them all. Returns those that have a fix."""
    layout = Layout(*per_index(checkout, "layout", lambda: tuple(checkout.git.layout())))
    findings = [*_empty_submodules(checkout, ".", layout.submodules), *_pointers(checkout, layout.large_files)]
    targets = {link: os.path.realpath(checkout.root / link) for link in layout.links}
    for context in contexts:
        context.findings += findings
        for link, target in targets.items():
            if os.path.exists(target) and not context.foreign(link, target, "is a tracked link to"):
                context.depends_on(link, [target])
    return findings


def _empty_submodules(checkout: Checkout, parent: str, paths: list[str] | None = None) -> Iterator[Finding]:
    text = checkout.read_text(joined(parent, ".gitmodules")) if paths != [] else None
    for section in re.split(r"(?m)^\s*\[submodule\b", text)[1:] if text else ():
        named = re.search(r'(?m)^\s*path\s*=\s*"?(.+?)"?\s*$', section)
        if not named or (paths is not None and named[1] not in paths):
            continue
        path = joined(parent, named[1])
        if (checkout.root / path / ".git").exists():
            yield from _empty_submodules(checkout, path) if path != parent else ()
        elif (checkout.root / path).is_dir() and not re.search(r"(?m)^\s*update\s*=\s*none\b", section):
            command = ["git", "submodule", "update", "--init", "--recursive", "--", named[1]]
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

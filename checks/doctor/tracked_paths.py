"""Tracked paths that a checkout can lack, or that can lead out of it: submodules, LFS files and links."""

import os
import re
from collections.abc import Iterator

from checks.context import Exam, Fix, Gap
from checks.files.checkout import Checkout, Layout, joined
from checks.files.memo import Reads, memoised, per_index
from checks.text import format_list

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def examine_layout(checkout: Checkout, exams: list[Exam]) -> list[Gap]:
    """Any check may read any tracked path, so these gaps affect them all. Returns those that have a remedy."""
    layout = Layout(*per_index(checkout, "layout", lambda: tuple(checkout.git.layout())))
    gaps = [*_empty_submodules(checkout, ".", layout.submodules), *_pointers(checkout, layout.large_files)]
    targets = {link: os.path.realpath(checkout.root / link) for link in layout.links}
    for exam in exams:
        exam.gaps += gaps
        for link, target in targets.items():
            if os.path.exists(target) and not exam.foreign(link, target, "is a tracked link to"):
                exam.depends_on(link, [target])
    return gaps


def _empty_submodules(checkout: Checkout, parent: str, paths: list[str] | None = None) -> Iterator[Gap]:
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
            remedy = Fix(path, command, parent, stage="checkout")
            yield Gap("missing-dependency", path, f"The submodule {path} is empty", remedy)


def _pointers(checkout: Checkout, large_files: list[str]) -> Iterator[Gap]:
    def find(reads: Reads) -> list[str]:
        reads.watch(checkout.git.index)
        return [path for path in large_files if reads.content(checkout.root / path, len(_LFS_POINTER)) == _LFS_POINTER]

    if pointers := large_files and memoised(checkout, "pointers", find):
        remedy = Fix(pointers[0], ["git", "lfs", "pull"], stage="checkout")
        message = f"Git LFS has left a pointer in place of {format_list(pointers)}"
        yield Gap("missing-dependency", pointers[0], message, remedy, "git lfs install && git lfs pull")

"""Finds the symbolic and hard links by which an ignored folder shares files with another checkout."""

import os
from collections.abc import Iterator

from checks.files.checkout import Checkout
from checks.files.kinds import INSTALLS, is_cache, sources_in
from checks.files.memo import Reads

_MAX_FOLDERS_SEARCHED = 2000


def foreign_links(checkout: Checkout, path: str) -> list[str]:
    return [name for name, entry in _below(checkout, path) if entry.is_symlink() and checkout.foreign_owner(name)]


def find_foreign_link(checkout: Checkout, path: str, reads: Reads, *, only_source: bool) -> str | None:
    """Return one link into another checkout, quickly: skip installs, caches and the depths of a very large folder."""
    for name, entry in _below(checkout, path, reads):
        is_foreign = entry.is_symlink() and entry.name not in INSTALLS and checkout.foreign_owner(name)
        if is_foreign and (not only_source or sources_in(checkout.root, name, reads)):
            return name
    return None


def unshare(checkout: Checkout, path: str) -> None:
    """Replace with a copy each file at or below `path` that is hard-linked to the same path in another checkout."""

    def is_shared(name: str) -> bool:
        file = checkout.root / name
        if file.is_symlink() or not file.is_file() or file.stat().st_nlink < 2:
            return False
        return any(os.path.exists(other / name) and file.samefile(other / name) for other in checkout.others)

    names = [path, *(name for name, _ in _below(checkout, path))]
    # uv and pnpm hard-link every install to one store, and never write into a package's files. Their records, at
    # the top of the install, are shared only if the whole install was copied with hard links.
    if os.path.basename(path) in INSTALLS and not any(is_shared(n) for n in names if os.path.dirname(n) == path):
        return
    import shutil

    for file in (checkout.root / name for name in filter(is_shared, names)):
        draft = file.with_name(f".{os.urandom(8).hex()}")
        os.replace(shutil.copy2(file, draft), file)


def _below(checkout: Checkout, path: str, reads: Reads | None = None) -> Iterator[tuple[str, os.DirEntry[str]]]:
    folders = [path] if checkout.others and not checkout.foreign_owner(path) else []
    for folder in folders:
        if reads:
            reads.watch(checkout.root / folder)
        try:
            entries = list(os.scandir(checkout.root / folder))
        except OSError:
            continue
        for entry in entries:
            name = f"{folder}/{entry.name}"
            if not entry.is_dir(follow_symlinks=False):
                yield name, entry
            elif checkout.root / name not in checkout.others:
                is_skipped = len(folders) >= _MAX_FOLDERS_SEARCHED or entry.name in INSTALLS or is_cache(name)
                if not (reads and is_skipped):
                    folders.append(name)

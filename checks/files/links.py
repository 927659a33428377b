"""Links inside an ignored folder, symbolic or hard, by which it shares files with another checkout."""

import os
import shutil
from collections.abc import Iterator

from checks.files.checkout import Checkout
from checks.files.kinds import INSTALLS, is_cache, sources_in
from checks.files.memo import Reads

_MAX_FOLDERS_SEARCHED = 2000


def foreign_links(checkout: Checkout, path: str) -> list[str]:
    """Every symbolic link below `path` that leads into another checkout."""
    return [name for name, entry in _below(checkout, path) if entry.is_symlink() and checkout.foreign_owner(name)]


def borrowed(checkout: Checkout, path: str, reads: Reads, *, only_source: bool) -> str | None:
    """One of `foreign_links`, for a diagnosis: installs and caches are passed over, and so is a vast folder's depth."""
    for name, entry in _below(checkout, path, reads):
        is_foreign = entry.is_symlink() and entry.name not in INSTALLS and checkout.foreign_owner(name)
        if is_foreign and (not only_source or sources_in(checkout.root, name, reads)):
            return name
    return None


def unshare(checkout: Checkout, path: str) -> None:
    """Give each file at or below `path` that is a hard link to its twin in another checkout a content of its own."""

    def is_shared(name: str) -> bool:
        file = checkout.root / name
        if file.is_symlink() or not file.is_file() or file.stat().st_nlink < 2:
            return False
        return any(os.path.exists(other / name) and file.samefile(other / name) for other in checkout.others)

    names = [path, *(name for name, _ in _below(checkout, path))]
    # uv and pnpm link every install to one store, and never write into a package's files. Their own records, which
    # lie at the top, are shared only in a copy.
    if os.path.basename(path) in INSTALLS and not any(is_shared(n) for n in names if os.path.dirname(n) == path):
        return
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
                is_spared = len(folders) >= _MAX_FOLDERS_SEARCHED or entry.name in INSTALLS or is_cache(name)
                folders += [] if reads and is_spared else [name]

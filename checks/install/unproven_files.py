"""Finds the files in installs and setups' products that somebody may have saved or edited there.

Such a file is no reason to keep a worktree, because tools write there too. It is saved before the worktree is removed.
"""

import base64
import csv
import filecmp
import hashlib
import math
import os
import posixpath
import re
import stat
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from checks.files.checkout import Checkout, parent_folders
from checks.files.fingerprint import SKIPPED_IN_NODE_MODULES
from checks.files.kinds import is_tool_cache
from checks.files.memo import list_folder
from checks.install.products import recorded_files, setup_times
from checks.install.roles import is_install_folder

_PACKAGE_INSTALL_NS = 60 * 10**9
"""The longest time between an installer's writes to one package."""
# An installer writes one of these, relative to the install, when it has finished. Bun leaves only its `.bin`.
_END_MARKERS = (
    *(".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".bin"),
    *("conda-meta/history", "composer/installed.json", "composer/autoload_static.php", "autoload.php"),
)
_TOOL_FOLDERS = (".tox", ".nox")  # the tool deletes and recreates these by itself
_NODE_PACKAGE = re.compile(r"(?:^|/)node_modules/(?:@[^/]+/)?[^/.@][^/]*$")
_NODE_MANAGERS_FILE = r"node_modules/(?:\.bin/[^/]+|\.package-lock\.json|\.package-map\.json|\.pnpm/lock\.yaml)$"
_VENV_SCAFFOLDING = r"""(?x) pyvenv\.cfg | \.gitignore | \.lock | CACHEDIR\.TAG
    | bin/(?:(?:de)?[aA]ctivate|python|pydoc)[^/]*
    | lib[^/]*/[^/]+/site-packages/(?:_virtualenv\.(?:py|pth)|[^/]+\.virtualenv)"""


def unproven_files(checkout: Checkout, clean_checkouts: Sequence[Path]) -> list[str]:
    """Return the files that no installer is proven to have written, and that exist nowhere else."""
    times = setup_times(checkout)

    def is_during_setup(time: int) -> bool:
        return any(each.includes(time) for each in times)

    untraced = [each for each in times if not each.is_traced]
    stamps = (item for files in recorded_files(checkout).values() for item in files.items())
    files = {file for file, (changed, *_) in stamps if any(each.includes(changed) for each in untraced)}
    folders = {folder for entry in checkout.ignored for folder in _installs_at(checkout.root, entry.rstrip("/"))}
    # The installs share these times, because a workspace member's node_modules has no marker of its own.
    by_hand = (_finished_at(checkout.root / folder) for folder in folders)
    ends = [each.end for each in times] + [end for end in by_hand if not is_during_setup(end)]
    for folder in folders:
        files.update(_Install(checkout.root, folder, ends).unproven())

    def is_at_risk(file: str) -> bool:
        ours = checkout.root / file
        if file in checkout.tracked or ours.is_symlink() or not ours.is_file():
            return False
        # Nobody saves files in a clean checkout, so what a setup made there, it also made here.
        if is_during_setup(_written_at(ours.stat())) and any((other / file).exists() for other in clean_checkouts):
            return False
        return not any(other and _is_copy(other / file, ours) for other in (*clean_checkouts, checkout.primary))

    return sorted(filter(is_at_risk, files))


def _is_copy(theirs: Path, ours: Path) -> bool:
    return theirs.is_file() and theirs.resolve() != ours and filecmp.cmp(theirs, ours, shallow=False)


def _finished_at(install: Path) -> int:
    """Return when the last install in this folder finished, or 0 if it left no marker."""
    if (install / "pyvenv.cfg").exists():
        return 0
    markers = (install / name for name in _END_MARKERS)
    return max((marker.stat().st_ctime_ns for marker in markers if marker.exists()), default=0)


def _installs_at(root: Path, path: str) -> Iterator[str]:
    """Yield the install that contains `path`, or else those below it."""
    if around := [folder for folder in parent_folders(path) if folder != "." and is_install_folder(root, folder)]:
        yield around[-1]
        return
    folders = [path]
    for folder in folders:
        full = root / folder
        if is_install_folder(root, folder):
            yield folder
        elif full.is_dir() and not full.is_symlink() and not _is_cache(full):
            folders += [f"{folder}/{entry.name}" for entry in os.scandir(full) if entry.is_dir()]


def _is_cache(folder: Path) -> bool:
    return is_tool_cache(str(folder)) or (folder / "CACHEDIR.TAG").exists()


def _written_at(status: os.stat_result) -> int:
    """Return when a file was last written. Any install on the machine changes the ctime of a hard link to a store."""
    return status.st_mtime_ns if status.st_nlink > 1 else status.st_ctime_ns


class _Install:
    """One package manager's folder. `ends` are the times at which installs are known to have finished."""

    def __init__(self, root: Path, folder: str, ends: list[int]) -> None:
        self._root, self._folder, self._ends = root, folder, ends
        self._is_venv = (root / folder / "pyvenv.cfg").exists()

    def unproven(self) -> Iterator[str]:
        top = self._root / self._folder
        if top.name in _TOOL_FOLDERS or top.is_symlink() or not top.is_dir():
            return
        folders = [self._folder]
        for folder in folders:
            entries = list(os.scandir(self._root / folder))
            names = {entry.name for entry in entries}
            # uv tags a virtualenv as a cache. A clone with work of its own keeps the whole worktree.
            if folder != self._folder and not names.isdisjoint([".git", "CACHEDIR.TAG"]):
                continue
            skipped = SKIPPED_IN_NODE_MODULES if posixpath.basename(folder) == "node_modules" else ()
            for entry in entries:
                path, status = f"{folder}/{entry.name}", entry.stat(follow_symlinks=False)
                if entry.name in skipped or is_tool_cache(entry.name):
                    continue
                if stat.S_ISDIR(status.st_mode):
                    folders.append(path)
                elif stat.S_ISREG(status.st_mode) and not self._is_installed(path, status):
                    yield path

    def _is_installed(self, path: str, status: os.stat_result) -> bool:
        if path in self._wheel_files:
            recorded_at, digest = self._wheel_files[path]
            return _written_at(status) <= recorded_at or _has_digest(self._root / path, digest)
        if manifest := self._node_manifest(posixpath.dirname(path)):
            return self._came_with(manifest, status)
        if re.search(_NODE_MANAGERS_FILE, path):
            return True
        if self._is_venv:
            is_scaffolding = re.fullmatch(_VENV_SCAFFOLDING, path.removeprefix(f"{self._folder}/"))
            return bool(is_scaffolding) and self._came_with(f"{self._folder}/pyvenv.cfg", status)
        return not self._folder.endswith("node_modules") and _written_at(status) <= max(self._ends, default=0)

    def _node_manifest(self, folder: str) -> str | None:
        """Return the package.json of the innermost installed package that contains a folder."""
        manifests = (f"{each}/package.json" for each in parent_folders(folder) if _NODE_PACKAGE.search(each))
        return next((each for each in manifests if os.path.exists(f"{self._root}/{each}")), None)

    def _came_with(self, manifest: str, status: os.stat_result) -> bool:
        """Whether a file is from the same install as its package's manifest. A later install proves nothing."""
        began = _written_at(os.lstat(f"{self._root}/{manifest}"))
        unknown = math.inf if self._is_venv else 0  # `python -m venv` leaves no marker
        end = min((each for each in self._ends if each >= began), default=unknown)
        if status.st_nlink == 1:  # a store's files are of any age
            end = min(end, began + _PACKAGE_INSTALL_NS)
        return _written_at(status) <= end

    @cached_property
    def _wheel_files(self) -> dict[str, tuple[int, str]]:
        """Map each file that a wheel's RECORD lists to the time of that record, and to the file's digest."""
        found = {}
        for packages in (self._root / self._folder).glob("lib*/*/site-packages"):
            folder = packages.relative_to(self._root)
            records = (packages / name / "RECORD" for name in list_folder(packages) if name.endswith(".dist-info"))
            for record in filter(Path.is_file, records):
                written, lines = _written_at(record.stat()), os.fsdecode(record.read_bytes()).splitlines()
                for name, digest, _ in (row for row in csv.reader(lines) if len(row) == 3):
                    found[posixpath.normpath(f"{folder}/{name}")] = written, digest
        return found


def _has_digest(file: Path, recorded: str) -> bool:
    with file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").digest()
    return recorded == f"sha256={base64.urlsafe_b64encode(digest).decode().rstrip('=')}"

"""Works out which files a setup wrote, so that a person's files are never taken for its products."""

import os
import posixpath
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from checks.files.checkout import Checkout, parent_folders
from checks.files.fingerprint import CLOCK_TICK_NS, Stamp, stamp
from checks.files.kinds import INSTALLS, is_cache
from checks.files.memo import list_folder
from checks.run.trace import WRITE, Trace
from checks.tracing.accesses import locate

_INSTALL_MARKERS = ("pyvenv.cfg", "composer/installed.json")
_TOOL_FILES = ("_version.py", "__version__.py", "_version.pyi", ".so", ".node", ".pnp.cjs", ".pnp.loader.mjs")
_TOOL_FOLDERS = ("/.eggs/", "/.pdm-build/", "/.husky/_/", "/build/lib/", "/build/lib.", "/build/temp.", "/build/bdist.")


def is_install(checkout: Checkout, path: str) -> bool:
    """Whether a path is a package manager's folder, or is inside one of the usual ones."""
    return _is_installed(path) or any(os.path.exists(f"{checkout.root}/{path}/{marker}") for marker in _INSTALL_MARKERS)


def _is_installed(path: str) -> bool:
    return not INSTALLS.isdisjoint(os.path.normpath(path).split("/"))


def files_in(checkout: Checkout, path: str) -> Iterator[str]:
    """Yield the files and links at or below `path`, except those in installs and caches."""
    full = checkout.root / path
    if is_cache(path) or is_install(checkout, path) or os.path.exists(full / "CACHEDIR.TAG"):
        return
    if full.is_dir() and not full.is_symlink():
        for name in list_folder(full):
            yield from files_in(checkout, f"{path}/{name}")
    elif os.path.lexists(full):
        yield path


def stamps_in(checkout: Checkout, *paths: str) -> dict[str, Stamp]:
    files = (file for path in paths for file in files_in(checkout, path.rstrip("/")))
    return {file: known for file in files if (known := stamp_of(checkout.root / file))}


def stamp_of(path: Path) -> Stamp | None:
    try:
        return stamp(os.lstat(path))
    except OSError:
        return None


def recorded_files(checkout: Checkout) -> dict[str, dict[str, Stamp]]:
    """Map each setup's path to the files that it is known to have written, as it left them."""
    return dict(checkout.state.get("setup-files") or {})


def record_files(checkout: Checkout, path: str, stamps: dict[str, Stamp]) -> None:
    checkout.state.put("setup-files", recorded_files(checkout) | {path: stamps})


class SetupTime(NamedTuple):
    """When a setup ran, in nanoseconds."""

    start: int
    end: int
    is_traced: bool

    def includes(self, file_time: int) -> bool:
        return self.start - CLOCK_TICK_NS <= file_time <= self.end


def setup_times(checkout: Checkout) -> list[SetupTime]:
    return [SetupTime(*each) for each in checkout.state.get("setup-times") or ()]


def record_time(checkout: Checkout, time: SetupTime) -> None:
    checkout.state.put("setup-times", [tuple(each) for each in (*setup_times(checkout), time)])


class SetupRun:
    """What one run of a setup did in its checkout."""

    def __init__(self, checkout: Checkout, trace: Trace | None, git_folder: Path, expected: Collection[str]) -> None:
        """Without a trace, what changed at or below the `expected` paths is taken for the setup's."""
        self._expected = set(expected)
        self.trace = trace if trace and trace.complete else None
        self.used: dict[str, int] = {}
        """The trace's flags for each path in the checkout, except those in installs."""
        self.reads_git = False
        self._moved_names: set[str] = set()
        if self.trace:
            root, paths = str(checkout.root), self.trace.paths
            relevant = {path: flags for path, flags in paths.items() if not _is_installed(path.removeprefix(root))}
            accesses = locate(self.trace._replace(paths=relevant), checkout, git_folder, ())
            self.used = {path: access.flags for path, access in accesses.own.items()}
            self.reads_git = accesses.reads_git
            written = (path for path, flags in relevant.items() if flags & WRITE)
            self._moved_names = {posixpath.basename(path) for path in written if not os.path.lexists(path)}

    def wrote(self, file: str) -> bool:
        """Whether the setup wrote a file that changed while it ran."""
        if "." in self._expected:
            return True
        if not self.trace:
            is_tool_output = file.endswith(_TOOL_FILES) or any(folder in f"/{file}" for folder in _TOOL_FOLDERS)
            return is_tool_output or not self._expected.isdisjoint(parent_folders(file))
        if self.used.get(file, 0) & WRITE:
            return True
        # It may have filled a temporary folder, and then renamed that.
        in_new_folder = any(self.used.get(folder, 0) & WRITE for folder in parent_folders(file)[:-1])
        return in_new_folder and posixpath.basename(file) in self._moved_names

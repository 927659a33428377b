"""Decides which ignored paths in a user's worktree can be deleted with nothing lost."""

import filecmp
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from checks.config.registry import Registry
from checks.files.checkout import Checkout, parent_folders
from checks.files.kinds import INSTALLS, is_cache, is_tool_cache
from checks.files.memo import list_folder
from checks.files.outputs import ignored_outputs
from checks.install.products import recorded_files, stamp_of
from checks.setups import Setups, content_of
from checks.tracing.cache_files import recorded_cache_files

Role = Literal["dependency", "cache", "output", "copy"]

_INSTALL_FOLDERS = INSTALLS - {".venv", "venv"}
_INSTALL_MARKERS = ("pyvenv.cfg", "conda-meta", "composer/installed.json")
_OPENCODE_FILES = {".gitignore", "bun.lock", "node_modules", "package-lock.json", "package.json"}


def role_of(checkout: Checkout, registry: Registry, ignored: str) -> Role | None:
    """Return why an ignored path can be deleted with nothing lost, or None if it may be a person's work.

    Before a dependency is deleted, its `unproven_files` must be saved.
    """
    path = ignored.rstrip("/")
    if any(is_install_folder(checkout.root, folder) for folder in parent_folders(path) if folder != "."):
        return "dependency"
    if _is_cache(checkout.root, path) or (is_cache(path) and not any(files_at_risk(checkout, path))):
        return "cache"
    if _is_written_by_opencode(checkout.root, path):
        return "cache"
    if _is_as_set_up(checkout, registry, path):
        return "dependency"
    if checkout.primary and checkout.in_primary(path):
        files = files_at_risk(checkout, path)
        if all(_is_same(checkout.root / file, checkout.primary / file) for file in files):
            return "copy"
    if path in Setups(checkout).records or path in registry.dependencies:
        return None
    if ignored in ignored_outputs(checkout):
        return "output"
    if not (checkout.root / path).is_dir() or (checkout.root / path).is_symlink():
        return None
    # Git lists a folder that contains only ignored files as one entry.
    roles: list[Role] = []
    at_risk = {folder for file in files_at_risk(checkout, path) for folder in parent_folders(file)}
    for name in list_folder(checkout.root / path):
        if f"{path}/{name}" not in at_risk:
            continue
        if (role := role_of(checkout, registry, f"{path}/{name}")) is None:
            return None
        roles.append(role)
    return roles[0] if roles else "cache"


def files_at_risk(checkout: Checkout, path: str) -> Iterator[str]:
    """Yield the files and links at or below `path` that are not proven to be part of an install or a cache."""
    cached, queue = recorded_cache_files(checkout), [path]
    for each in queue:
        full = checkout.root / each
        if is_install_folder(checkout.root, each) or _is_cache(checkout.root, each):
            continue
        if full.is_dir() and not full.is_symlink():
            queue += [f"{each}/{name}" for name in list_folder(full)]
        elif (current := stamp_of(full)) and current != cached.get(each):
            yield each


def is_install_folder(root: Path, path: str) -> bool:
    """Whether a package manager made the path. The name `.venv` proves nothing, but a link has no content to lose."""
    full = root / path
    if full.name in _INSTALL_FOLDERS or (full.name in INSTALLS and full.is_symlink()):
        return True
    return any(os.path.exists(full / marker) for marker in _INSTALL_MARKERS)


def _is_cache(root: Path, path: str) -> bool:
    is_link = is_cache(path) and os.path.islink(root / path)
    return is_link or is_tool_cache(path) or os.path.exists(root / path / "CACHEDIR.TAG")


def _is_written_by_opencode(root: Path, path: str) -> bool:
    """Whether OpenCode made the path when it installed its plugin package, which it does in every .opencode/."""
    folder, _, name = path.rpartition("/")
    if folder != ".opencode" or name not in _OPENCODE_FILES:
        return False
    try:
        if name == ".gitignore":
            return set((root / path).read_text("utf-8").split()) <= _OPENCODE_FILES
        manifest = json.loads((root / folder / "package.json").read_bytes())
        return list(manifest) == ["dependencies"] and list(manifest["dependencies"]) == ["@opencode-ai/plugin"]
    except (OSError, ValueError, TypeError):
        return False


def _is_as_set_up(checkout: Checkout, registry: Registry, path: str) -> bool:
    """Whether setups wrote every file at or below `path`, and nobody has since."""
    recorded, record = recorded_files(checkout), Setups(checkout).records.get(path)
    if record and path not in recorded:  # an earlier release recorded only a digest
        return record.is_by_setup and record.content == content_of(checkout, path)
    if not recorded:
        return False
    stamps = {file: stamp_of(checkout.root / file) for file in files_at_risk(checkout, path)}
    is_written = all(any(files.get(file) == stamp for files in recorded.values()) for file, stamp in stamps.items())
    return is_written and bool(stamps or path in registry.dependencies)


def _is_same(ours: Path, theirs: Path) -> bool:
    is_copy = ours.is_file() and theirs.is_file() and filecmp.cmp(ours, theirs, shallow=False)
    return is_copy or os.path.realpath(ours) == os.path.realpath(theirs)

"""Decides which ignored paths in a user's worktree can be deleted with nothing lost."""

import filecmp
import json
import os
from pathlib import Path
from typing import Literal

from checks.config.registry import Registry
from checks.files.checkout import Checkout
from checks.files.kinds import is_cache
from checks.files.memo import list_folder
from checks.files.outputs import ignored_outputs
from checks.install.products import is_install, recorded_files, stamps_in
from checks.setups import Setups, content_of

Role = Literal["dependency", "cache", "output", "copy"]

_OPENCODE_FILES = {".gitignore", "bun.lock", "node_modules", "package-lock.json", "package.json"}


def role_of(checkout: Checkout, registry: Registry, ignored: str) -> Role | None:
    """Return why an ignored path can be deleted with nothing lost, or None if it may be a person's work."""
    path = ignored.rstrip("/")
    if is_install(checkout, path):
        return "dependency"
    if is_cache(path) or (checkout.root / path / "CACHEDIR.TAG").exists():
        return "cache"
    if _is_written_by_opencode(checkout.root, path):
        return "cache"
    if _is_as_set_up(checkout, registry, path):
        return "dependency"
    if checkout.primary and checkout.in_primary(path) and _is_same(checkout.root / path, checkout.primary / path):
        return "copy"
    if path in Setups(checkout).records or path in registry.dependencies:
        return None
    if ignored in ignored_outputs(checkout):
        return "output"
    if not (checkout.root / path).is_dir() or (checkout.root / path).is_symlink():
        return None
    # Git lists a folder that contains only ignored files as one entry.
    roles: list[Role] = []
    for name in list_folder(checkout.root / path):
        if (role := role_of(checkout, registry, f"{path}/{name}")) is None:
            return None
        roles.append(role)
    return roles[0] if roles else "cache"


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
    stamps = stamps_in(checkout, path)
    is_written = all(any(files.get(file) == stamp for files in recorded.values()) for file, stamp in stamps.items())
    return is_written and bool(stamps or path in registry.dependencies)


def _is_same(ours: Path, theirs: Path) -> bool:
    if ours.is_dir() and not ours.is_symlink():
        return all(_is_same(ours / name, theirs / name) for name in list_folder(ours) if not is_cache(name))
    is_copy = ours.is_file() and theirs.is_file() and filecmp.cmp(ours, theirs, shallow=False)
    return is_copy or os.path.realpath(ours) == os.path.realpath(theirs)

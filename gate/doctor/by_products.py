"""Ignores or undoes what a setup wrote, so that it leaves nothing uncommitted. Anybody else's files are left alone."""

import os
import posixpath
import shutil

from checks.config.registry import Registry, format_command
from checks.files.checkout import Checkout, is_within
from checks.files.kinds import is_cache, is_generated
from checks.files.memo import Reads
from checks.files.package_managers import LOCKFILES
from checks.findings import Fix
from checks.install.products import SetupRun, files_in, is_install
from checks.install.provisioning import aside_path, move_aside
from gate.git.checkouts import restore_files
from gate.git.excludes import exclude_everywhere
from gate.git.repository import Repository
from gate.git.snapshots.listings import list_files, pattern_for

IGNORE_EVERYTHING = "\n# Made by foremerge doctor --fix\n*\n"
_UNTRACKED = ("--others", "--exclude-standard", "--directory", "--no-empty-directory")
_NAMES = ("build", ".eggs", ".bundle", ".yarn", ".pnp.cjs", ".pnp.loader.mjs", ".pdm-python", ".pdm-build")


class ByProducts:
    """Create it before the setup runs, and call `tidy` afterwards."""

    def __init__(self, repo: Repository, checkout: Checkout, registry: Registry, fix: Fix) -> None:
        self._repo, self._checkout, self._registry, self._fix = repo, checkout, registry, fix
        self._untracked, self._modified = self._listed(*_UNTRACKED), self._listed("--modified")
        self.actions: list[str] = []

    def tidy(self, run: SetupRun) -> None:
        checkout, target = self._checkout, self._fix.path
        for path in sorted(self._listed(*_UNTRACKED) - self._untracked):
            if is_within(target, path) or is_within(path, target):
                self._hide(target if is_within(target, path) else path)
            elif self._is_own_lockfile(path, run):
                # If ignored, it could never be committed. If left, it would count as the agent's work.
                self.actions.append(f"moved the new {path} to {move_aside(checkout, path)}")
            elif path in self._registry.dependencies:
                self._hide(path)
            elif self._is_by_product(path):
                files = list(files_in(checkout, path))
                for each in [path] if all(map(run.wrote, files)) else filter(run.wrote, files):
                    self._hide(each)
        for path in sorted(self._listed("--modified") - self._modified):
            is_metadata = any(map(is_cache, path.split("/"))) or (path.endswith("_version.py") and run.wrote(path))
            if (is_metadata or self._is_own_lockfile(path, run)) and (checkout.root / path).is_file():
                kept = shutil.copy2(checkout.root / path, aside_path(checkout, path))
                restore_files(self._repo, [path])
                self.actions.append(f"put back {path}, which the setup rewrote; that version is at {kept}")

    def _is_own_lockfile(self, path: str, run: SetupRun) -> bool:
        """Whether the setup wrote this lockfile. Untraced, it must have run that package manager in that folder."""
        manager = LOCKFILES.get(posixpath.basename(path))
        if not manager or run.trace or run.wrote(path):
            return bool(manager) and run.wrote(path)
        is_near = is_within(self._fix.cwd, posixpath.dirname(path) or ".")
        return is_near and manager in format_command(self._fix.setup or "").split()

    def _is_by_product(self, path: str) -> bool:
        is_known = is_cache(path) or is_install(self._checkout, path) or posixpath.basename(path) in _NAMES
        return is_known or is_generated(self._checkout.root, path, Reads())

    def _listed(self, *options: str) -> set[str]:
        return {entry.rstrip("/") for entry in list_files(self._repo, *options)}

    def _hide(self, path: str) -> None:
        """Make Git ignore a path. A folder gets its own .gitignore; a file goes in the shared info/exclude."""
        target = self._checkout.root / path
        if target.is_dir() and not target.is_symlink():
            with (target / ".gitignore").open("a") as rules:
                rules.write(IGNORE_EVERYTHING)
        elif os.path.lexists(target):
            exclude_everywhere(self._repo, [path])
            self.actions.append(f"added {pattern_for(path)} to {self._repo.common_dir / 'info/exclude'}")

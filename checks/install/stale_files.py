"""Deletes what an earlier tree left in a clean checkout. Installs and compile caches stay while they are valid."""

import os
import posixpath
from collections.abc import Collection, Iterable, Iterator

from checks.config.registry import WORKTREE_SETUP, Registry
from checks.files.checkout import Checkout, is_within
from checks.files.kinds import REPORTS, is_cache
from checks.files.memo import list_folder
from checks.files.removal import delete_path
from checks.files.sources import changed_sources, recorded_sources
from checks.install.generation import generates_code, is_built
from checks.install.products import is_install, recorded_files, stamps_in
from checks.setups import Record, Setups

# TypeScript's build state says that outputs exist, so it goes when they do.
_BUILD_STATE = ("*.tsbuildinfo", ".tmp/*.tsbuildinfo", ".cache/*.tsbuildinfo", ".cache/*/*.tsbuildinfo")


def clear_stale_files(checkout: Checkout, registry: Registry, tree: str) -> bool:
    """Delete the ignored files that are not valid for `tree`, and return whether there were any."""
    setups = Setups(checkout)
    made = {path: record for path, record in setups.records.items() if _is_made_by_setup(registry, path, record)}
    owned = {each.rstrip("/") for path, record in made.items() for each in (path, *record.products)}
    stale = list(_unowned(checkout, registry, checkout.ignored, owned))
    for path in stale:
        delete_path(checkout.root / path)
    if WORKTREE_SETUP in made and not registry.worktree.teardown:  # nothing can undo it, so it cannot be run again
        del made[WORKTREE_SETUP]
    # Deleting one product can make another stale, if that was made from it.
    while outdated := [path for path, record in made.items() if not _is_current(checkout, path, record, tree)]:
        for path in outdated:
            record = made.pop(path)
            for each in (path, *record.products):
                _delete_untracked(checkout, each.rstrip("/"))
            setups.save(path, Record("unfinished", record.inputs))
        stale += outdated
    return bool(stale)


def _is_made_by_setup(registry: Registry, path: str, record: Record) -> bool:
    dependency = registry.dependencies.get(path)
    return record.is_by_setup and not (dependency and (dependency.copy or not dependency.setup))


def _is_current(checkout: Checkout, path: str, record: Record, tree: str) -> bool:
    sources = recorded_sources(checkout).get(path)
    if record.status != "done" or sources is None or sources.tree not in (None, tree):
        return False
    if not all(os.path.lexists(checkout.root / product) for product in record.products):
        return False
    if changed_sources(checkout, sources.direct | sources.possible):
        return False
    # A check may have built into the same folder. A tagged cache, such as Cargo's, keeps itself up to date.
    built = [each for each in (path, *record.products) if is_built(checkout, each) and not _is_tagged(checkout, each)]
    known = recorded_files(checkout).get(path, {})
    before = {file: stamp for file, stamp in known.items() if any(is_within(file, each) for each in built)}
    now = stamps_in(checkout, *built)
    others = {file for files in recorded_files(checkout).values() for file in files} - before.keys()
    is_untouched = all(now.get(file) == stamp for file, stamp in before.items())
    return is_untouched and all(file in others or file in checkout.tracked for file in now.keys() - before.keys())


def _delete_untracked(checkout: Checkout, path: str) -> None:
    if any(checkout.tracked.under(path)):
        for name in list_folder(checkout.root / path):
            _delete_untracked(checkout, f"{path}/{name}")
    elif path not in checkout.tracked and not checkout.foreign_owner(posixpath.dirname(path)):
        delete_path(checkout.root / path)


def _is_tagged(checkout: Checkout, path: str) -> bool:
    return os.path.exists(checkout.root / path / "CACHEDIR.TAG")


def _unowned(checkout: Checkout, registry: Registry, entries: Iterable[str], owned: Collection[str]) -> Iterator[str]:
    """Yield the ignored paths that no setup made, and that are not a cache or an install of packages alone."""
    for path in (entry.rstrip("/") for entry in entries):
        full = checkout.root / path
        if path in owned or _is_reusable(checkout, registry, path):
            if full.name in ("node_modules", ".cache"):
                files = (file for pattern in _BUILD_STATE for file in full.glob(pattern))
                yield from (str(file.relative_to(checkout.root)) for file in files)
        elif any(is_within(each, path) for each in owned) and not full.is_symlink():
            yield from _unowned(checkout, registry, [f"{path}/{name}" for name in list_folder(full)], owned)
        else:
            yield path


def _is_reusable(checkout: Checkout, registry: Registry, path: str) -> bool:
    dependency = registry.dependencies.get(path)
    if dependency and (dependency.copy or not dependency.setup):
        return False
    if is_install(checkout, path):  # a check installed it, or it is a workspace member's part of an install
        return not generates_code(checkout, path) or _is_part_of_an_install(checkout, path)
    is_report = posixpath.basename(path) in REPORTS  # the report of one run would mislead a run on other code
    return _is_tagged(checkout, path) or (is_cache(path) and not is_report and not path.endswith(".tsbuildinfo"))


def _is_part_of_an_install(checkout: Checkout, path: str) -> bool:
    name = posixpath.basename(path)
    installs = (each for each, record in Setups(checkout).records.items() if record.is_by_setup)
    return any(
        posixpath.basename(each) == name and is_within(path, posixpath.dirname(each) or ".") for each in installs
    )

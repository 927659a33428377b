"""Applies fixes, and decides which ignored paths can be deleted or kept."""

import filecmp
import os
import posixpath
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from checks.config.registry import Registry, argv_of, format_command
from checks.doctor.dependencies import is_installed_by
from checks.files.checkout import Checkout, is_within, joined, parent_folders
from checks.files.kinds import INSTALLS, REPORTS, is_cache, is_dotenv, is_generated, sources_in
from checks.files.links import foreign_links, unshare
from checks.files.memo import Reads, list_folder
from checks.files.outputs import ignored_outputs
from checks.findings import Fix
from checks.run.environment import setup_environment
from checks.run.process import Request, run, tail
from checks.secrets import find_secrets
from checks.setups import Record, Setups, content_of

SETUP_TIMEOUT_SECONDS = 1800
_ERROR_LINES = 30

Role = Literal["dependency", "cache", "output", "copy"]


def move_aside(checkout: Checkout, path: str) -> Path | None:
    """Move an untracked path out of the worktree, and return where it went. A link is moved, never its target."""
    source = checkout.root / path
    if not os.path.lexists(source) or checkout.foreign_owner(source.parent) or checkout.relative(path) in (None, "."):
        return None
    if path in checkout.tracked or any(checkout.tracked.under(path)):
        return None
    return Path(shutil.move(source, aside_path(checkout, path)))


def aside_path(checkout: Checkout, path: str) -> Path:
    """Return a new path to move `path` to. It is in the worktree's Git folder, where no tool looks."""
    store = checkout.state.folder / "set-aside"
    store.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(dir=store, prefix=""), posixpath.basename(path))


def shared_installs(checkout: Checkout, fix: Fix) -> list[str]:
    """Return the links into other checkouts that a setup could write through, whether or not a check uses them."""
    found = []
    for path in dict.fromkeys([*reversed(parent_folders(fix.path)), *_written(fix)]) if fix.setup else ():
        if (checkout.root / path).is_symlink() and checkout.foreign_owner(path):
            found.append(path)
        elif path in _written(fix) and (links := foreign_links(checkout, path)):
            # The links are listed too, since an install is repaired in place and a tracked folder cannot be moved.
            found += links if _is_install(checkout, path) else [path, *links]
    return found


def _written(fix: Fix) -> list[str]:
    installs = [joined(folder, name) for folder in parent_folders(fix.cwd) for name in sorted(INSTALLS)]
    return installs if fix.stage == "checkout" else list(dict.fromkeys([fix.path, *installs]))


def apply_fix(
    checkout: Checkout, registry: Registry, fix: Fix, log: Path, waiting: Callable[[], None], lock: int
) -> str:
    """Return an error message, or "" on success. `lock` stays held for as long as any process of the setup lives."""
    target = checkout.root / fix.path
    for path in (fix.path if fix.setup else posixpath.dirname(fix.path), fix.cwd):
        if owner := checkout.foreign_owner(path):
            return f"providing it would write into {owner}"
    if fix.copy and checkout.primary and checkout.in_primary(fix.path) and not os.path.lexists(target):
        try:
            _copy(checkout.primary / fix.path, target)
        except OSError as error:
            return f"it could not be copied: {error}"
    elif fix.setup:
        if stuck := shared_installs(checkout, fix):
            return f"providing it could write into {checkout.foreign_owner(stuck[-1])}, through {stuck[-1]}"
        for path in _written(fix):
            unshare(checkout, path)
        env = setup_environment(checkout, os.environ)
        secrets = find_secrets(checkout, registry, env)
        request = Request(argv_of(fix.setup), checkout.root / fix.cwd, env, log, SETUP_TIMEOUT_SECONDS, secrets=secrets)
        outcome = run(request, waiting, [lock])
        if outcome.ending == "not-started":
            return f"`{format_command(fix.setup)}` could not start: {outcome.error}"
        if not outcome.passed:
            ending = "timed out" if outcome.ending == "timeout" else "failed"
            output = tail(log).rstrip().splitlines()[-_ERROR_LINES:]
            return "\n".join([f"`{format_command(fix.setup)}` {ending} (log: {log})", *output])
    return ""


def _copy(source: Path, target: Path) -> None:
    """Copy a file or folder atomically, unless `target` exists."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".foremerge-") as folder:
        Path(folder, ".gitignore").write_text("*\n")
        draft = Path(folder, "draft")
        if source.is_dir():
            shutil.copytree(source, draft, symlinks=True, ignore=lambda _, names: list(filter(is_cache, names)))
        else:
            shutil.copy2(source, draft)
        if not os.path.lexists(target):
            draft.rename(target)


def role_of(checkout: Checkout, registry: Registry, ignored: str) -> Role | None:
    """Return why an ignored path can be deleted with nothing lost, or None if it may be a person's work."""
    path = ignored.rstrip("/")
    records = Setups(checkout).records
    if is_cache(path) or (checkout.root / path / "CACHEDIR.TAG").exists():
        return "dependency" if _is_install(checkout, path) else "cache"
    is_product = not Setups(checkout).products.isdisjoint([path, f"{path}/"])
    if _is_install(checkout, path) or (is_product and not is_dotenv(path)):  # a person may have edited .env
        return "dependency"
    if checkout.primary and checkout.in_primary(path) and _is_same(checkout.root / path, checkout.primary / path):
        return "copy"
    if path in records or path in registry.dependencies:
        record = records.get(path)
        return "dependency" if record and record.is_by_setup and record.content == content_of(checkout, path) else None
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


def is_worth_keeping(checkout: Checkout, registry: Registry, ignored: str) -> bool:
    """Whether the next commit checked out here can use this path: not a copy, nor code made from unknown inputs."""
    path, setups = ignored.rstrip("/"), Setups(checkout)
    dependency = registry.dependencies.get(path)
    if dependency and (dependency.copy or not dependency.setup):
        return False
    if _is_install(checkout, path) or (checkout.root / path / "CACHEDIR.TAG").exists():
        return True
    if dependency:
        return bool(dependency.inputs) or path.endswith("vendor") or not sources_in(checkout.root, path, Reads())
    if path in setups.records:
        return setups.records[path].is_by_setup
    is_version = path.endswith(".py") and "version" in path and is_generated(checkout.root, path, Reads())
    is_report = posixpath.basename(path) in REPORTS  # the report of one run would mislead a run on other code
    return (is_cache(path) and not is_report) or (is_version and path in setups.products)


def clear_leftovers(checkout: Checkout, registry: Registry) -> None:
    """Delete the clean checkout's stale ignored files. A setup that loses one of its products will run again."""
    setups = Setups(checkout)
    for entry in _stale_files(checkout, registry, checkout.ignored, [*registry.dependencies, *setups.records]):
        path = checkout.root / entry
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    for made, record in setups.records.items():
        if not all(os.path.lexists(checkout.root / product) for product in record.products):
            setups.save(made, Record("unfinished", record.inputs))


def _stale_files(checkout: Checkout, registry: Registry, entries: tuple[str, ...], made: list[str]) -> Iterator[str]:
    for path in (entry.rstrip("/") for entry in entries if not is_worth_keeping(checkout, registry, entry)):
        if any(each != path and is_within(each, path) for each in made) and not (checkout.root / path).is_symlink():
            inner = tuple(f"{path}/{name}" for name in list_folder(checkout.root / path))
            yield from _stale_files(checkout, registry, inner, made)
        else:
            yield path


def _is_install(checkout: Checkout, path: str) -> bool:
    markers = ("pyvenv.cfg", "composer/installed.json")
    return is_installed_by(f"{path}/") or any((checkout.root / path / marker).exists() for marker in markers)


def _is_same(ours: Path, theirs: Path) -> bool:
    if ours.is_dir() and not ours.is_symlink():
        return all(_is_same(ours / name, theirs / name) for name in list_folder(ours) if not is_cache(name))
    is_copy = ours.is_file() and theirs.is_file() and filecmp.cmp(ours, theirs, shallow=False)
    return is_copy or os.path.realpath(ours) == os.path.realpath(theirs)

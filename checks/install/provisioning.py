"""Applies one fix: copies a path or runs its setup, without writing into another checkout."""

import contextlib
import os
import posixpath
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from checks.config.registry import WORKTREE_SETUP, Command, Registry, argv_of, format_command
from checks.ecosystems.python.uv import with_uv
from checks.files.checkout import Checkout, joined, parent_folders
from checks.files.kinds import INSTALLS, is_cache
from checks.files.links import foreign_links, unshare
from checks.files.sources import recorded_sources
from checks.findings import Fix
from checks.install.products import is_install
from checks.resources.variables import resource_variables
from checks.run.environment import setup_environment, worktree_environment
from checks.run.process import Outcome, Request, run, tail
from checks.run.trace import Trace
from checks.secrets import find_secrets

SETUP_TIMEOUT_SECONDS = 1800
_ERROR_LINES = 30


class Applied(NamedTuple):
    error: str = ""
    """Empty on success."""
    trace: Trace | None = None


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
            found += links if is_install(checkout, path) else [path, *links]
    return found


def _written(fix: Fix) -> list[str]:
    installs = [joined(folder, name) for folder in parent_folders(fix.cwd) for name in sorted(INSTALLS)]
    return installs if fix.stage == "checkout" else list(dict.fromkeys([fix.path, *installs]))


def apply_fix(
    checkout: Checkout, registry: Registry, fix: Fix, log: Path, waiting: Callable[[], None], lock: int, *, trace: bool
) -> Applied:
    """Copy the path or run its setup. `lock` stays held for as long as any process of the setup lives."""
    target = checkout.root / fix.path
    for path in (fix.path if fix.setup else posixpath.dirname(fix.path), fix.cwd):
        if owner := checkout.foreign_owner(path):
            return Applied(f"providing it would write into {owner}")
    if fix.copy and checkout.primary and checkout.in_primary(fix.path) and not os.path.lexists(target):
        try:
            _copy(checkout.primary / fix.path, target)
        except OSError as error:
            return Applied(f"it could not be copied: {error}")
    elif fix.setup:
        if stuck := shared_installs(checkout, fix):
            return Applied(f"providing it could write into {checkout.foreign_owner(stuck[-1])}, through {stuck[-1]}")
        for path in _written(fix):
            unshare(checkout, path)
        if fix.path.endswith("venv") and fix.path in recorded_sources(checkout):
            _expire_built_wheels(checkout)
        environment = worktree_environment if fix.path == WORKTREE_SETUP else setup_environment
        env = environment(checkout, os.environ, resource_variables(checkout, registry.worktree))
        env = with_uv(format_command(fix.setup), env, checkout.state.folder / "bin")
        secrets = find_secrets(checkout, registry, env)
        argv, cwd = argv_of(fix.setup), checkout.root / fix.cwd
        request = Request(argv, cwd, env, log, SETUP_TIMEOUT_SECONDS, trace=trace, secrets=secrets)
        outcome = run(request, waiting, [lock])
        if outcome.ending == "exited" and not outcome.passed and outcome.trace and outcome.trace.may_have_interfered:
            outcome = run(request._replace(trace=False), waiting, [lock])
        return Applied("" if outcome.passed else describe_failure(fix.setup, outcome, log), outcome.trace)
    return Applied()


def describe_failure(command: Command, outcome: Outcome, log: Path) -> str:
    if outcome.ending == "not-started":
        return f"`{format_command(command)}` could not start: {outcome.error}"
    ending = "timed out" if outcome.ending == "timeout" else "failed"
    output = tail(log).rstrip().splitlines()[-_ERROR_LINES:]
    return "\n".join([f"`{format_command(command)}` {ending} (log: {log})", *output])


def _expire_built_wheels(checkout: Checkout) -> None:
    """Make uv build the project again. It reuses the last build until the ctime of a manifest changes."""
    for manifest in (*checkout.tracked.named("pyproject.toml"), *checkout.tracked.named("setup.py")):
        with contextlib.suppress(OSError):
            status = os.lstat(checkout.root / manifest)
            os.utime(checkout.root / manifest, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)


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

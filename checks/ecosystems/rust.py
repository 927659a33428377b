"""Rust. Cargo fetches its own crates, so the main risk is a build folder that another checkout also writes to."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from checks.commands.analysis import Invocation
from checks.commands.options import values_of
from checks.context import CheckContext, uncertain
from checks.files.checkout import Checkout, joined, parent_folders
from checks.files.memo import Reads, items, memoised, per_index, read_start, table
from checks.findings import Fix, blocker
from checks.programs import locate
from checks.proposals import Proposal

_FOLDER_VARIABLES = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")


def propose_checks(checkout: Checkout, folder: str) -> list[Proposal]:
    is_workspace = "workspace" in Reads().toml(checkout.root / folder / "Cargo.toml")
    test = ["cargo", "test", "--quiet", *(["--workspace"] if is_workspace else [])]
    return [Proposal("test", [test]), Proposal("format", [["cargo", "fmt", "--all", "--check"]])]


def install_fix(checkout: Checkout, folder: str, tools: Collection[str] = ()) -> Fix | None:
    """Make an ignored Cargo.lock in advance. It is in the cache key, so a run that creates it cannot be reused."""
    lock = joined(folder, "Cargo.lock")
    if lock in checkout.tracked or not checkout.git.ignore_rule(lock):
        return None
    if checkout.nearest(joined(folder, ".."), "Cargo.toml") and folder != ".":
        return None  # a workspace's member has no lockfile of its own
    return Fix(lock, ["cargo", "update", "--workspace"], folder, (f"/{joined(folder, 'Cargo.toml')}",))


def diagnose(context: CheckContext, calls: list[Invocation]) -> None:
    for cwd in dict.fromkeys(call.cwd for call in calls):
        _examine_folder(context, cwd, [path for call in calls for path in _config_files(context.checkout, call)])
    for folder in _folders_in_command(context, calls):
        if "$" not in folder and context.checkout.others and not _is_own(context.checkout, folder):
            message = f"The check builds in {folder}, where other checkouts build too"
            advice = "Remove the target folder from the command: each worktree then gets its own"
            context.add(blocker("foreign-code", folder, message, advice=advice, misleads=True))


def _examine_folder(context: CheckContext, cwd: str, chosen: list[str]) -> None:
    """Add what Cargo loads in `cwd` to the cache key, and replace a shared build folder with a private one."""
    checkout = context.checkout
    home = Path(context.env.get("CARGO_HOME") or f"{context.env.get('HOME')}/.cargo")
    start = checkout.root / cwd
    homes = [*(folder / ".cargo" for folder in (start, *start.parents)), home]
    configs = [str(folder / name) for folder in homes for name in ("config.toml", "config")] + chosen
    configs = memoised(checkout, ("cargo-includes", configs), partial(_with_includes, configs))
    configured, dependencies = _read(checkout, configs)
    for manifest, paths in dependencies.items():
        context.depends_on(manifest, paths)
    context.loads(*(config for config in configs if os.path.exists(config) and not checkout.relative(config)))
    locks = (joined(folder, "Cargo.lock") for folder in parent_folders(cwd))
    context.loads(*(lock for lock in locks if lock in checkout.ignored))
    if rustc := locate(context, uncertain("rustc", cwd)):
        context.loads(rustc)
    build_folders = [
        *configured,
        *(joined(cwd, context.env[name]) for name in _FOLDER_VARIABLES if name in context.env),
        *(joined(folder, "target") for folder in parent_folders(cwd)),
    ]
    if not all(_is_own(checkout, folder) for folder in build_folders):
        # Cargo detects changes by modification time, so it would run the other checkout's binaries.
        context.env.update(dict.fromkeys(_FOLDER_VARIABLES, str(checkout.state.folder / "cargo-target")))


def _folders_in_command(context: CheckContext, calls: list[Invocation]) -> Iterator[str]:
    """Yield the build folders that the command itself chooses. They take precedence over the gate's variables."""
    for word, cwd in context.analysis.assigned:
        if word.startswith(_FOLDER_VARIABLES):
            yield joined(cwd, word.partition("=")[2])
    for call in calls:
        named = values_of(call.argv, "--target-dir")
        for value in values_of(call.argv, "--config"):
            named += re.findall(r"""^build\.(?:target|build)-dir *= *["'](.+)["']""", value)
        yield from (joined(call.cwd, folder) for folder in named)
        if files := _config_files(context.checkout, call):
            yield from _read(context.checkout, _with_includes(files, Reads()))[0]


def _config_files(checkout: Checkout, call: Invocation) -> list[str]:
    values = values_of(call.argv, "--config")
    return [str(checkout.root / call.cwd / value) for value in values if "=" not in value]


def _with_includes(configs: list[str], reads: Reads) -> list[str]:
    """Return the configuration files together with all that they `include`."""
    found = list(configs)
    for config in found:
        included = reads.toml(config).get("include")
        for entry in [included] if isinstance(included, str) else items(included):
            path = joined(os.path.dirname(config), str(table(entry).get("path", entry)))
            if path not in found:
                found.append(path)
    return found


def _read(checkout: Checkout, configs: list[str]) -> tuple[list[str], dict[str, list[str]]]:
    """Return the configured build folders, and the path dependencies of each manifest or configuration file."""

    def read(reads: Reads) -> tuple[list[str], dict[str, list[str]]]:
        bases = {path: posixpath.dirname(path) for path in checkout.tracked.named("Cargo.toml")}
        bases |= {config: str(Path(config).parents[1]) for config in configs}
        folders, dependencies = [], {}
        for file, base in bases.items():
            settings = reads.toml(checkout.root / file)
            build = table(settings, "build") if file in configs else {}
            folders += [joined(base, str(build[key])) for key in ("target-dir", "build-dir") if key in build]
            named = re.findall(r"""(?m)^[^#\n]*\bpath\s*=\s*["']([^"']+)""", reads.text(checkout.root / file))
            named = [path for path in named if not path.endswith(".toml")]  # an `include` has a `path` too
            if paths := [joined(base, str(path)) for path in (*named, *items(settings.get("paths")))]:
                dependencies[file] = paths
        return folders, dependencies

    return per_index(checkout, ("cargo", configs), read)


def _is_own(checkout: Checkout, folder: str) -> bool:
    """Whether a build folder is inside this checkout and is not a copy, whose .d files would name the original."""
    real = os.path.realpath(checkout.root / folder)
    if checkout.relative(real) is None or checkout.foreign_owner(real):
        return False

    def is_original(reads: Reads) -> bool:
        records = [name for name in reads.names(f"{real}/debug/deps") if name.endswith(".d")]
        starts = (read_start(f"{real}/debug/deps/{name}", 4096).replace(b"\\ ", b" ") for name in records)
        return all(start.startswith(os.fsencode(real)) for start in starts if start.startswith(b"/"))

    return not os.path.isdir(real) or memoised(checkout, ("cargo-target", real), is_original)

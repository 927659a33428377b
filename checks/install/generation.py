"""Decides what a finished setup's products depend on. An install that only fetches packages depends on no source."""

import posixpath
import re
from collections.abc import Collection

from checks.commands.analysis import package_scripts
from checks.config.registry import format_command
from checks.ecosystem_catalog import ECOSYSTEMS
from checks.files.checkout import Checkout, is_within, joined, parent_folders
from checks.files.kinds import is_cache, is_dotenv
from checks.files.memo import Reads, list_folder
from checks.files.package_managers import LOCKFILES
from checks.files.sources import Sources, recorded_sources, states_of
from checks.findings import Fix
from checks.install.products import SetupRun, is_install
from checks.run.trace import EXEC, FRESH, LIST, READ, WRITE

_MANIFESTS = {*LOCKFILES, "pnpm-workspace.yaml", *(name for each in ECOSYSTEMS.values() for name in each.manifests)}
_DESCRIPTIONS = (
    r"(?i)(?:readme|licen[sc]e|copying|notice|authors|change|history|\.git).*|.*\.(?:md|rst)|.*require.*\.txt"
)
_SCRIPT_SUFFIXES = (".py", ".pyi", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare")
_GENERATES_NOTHING = (
    r"(?:npx (?:-y )?)?(?:husky|lefthook|simple-git-hooks|only-allow|patch-package)[\w ./-]*(?:\|\| true)?"
)
_MANAGERS_FOLDERS = frozenset([".bin", ".bun", ".cache", ".pnpm", ".store", ".tmp", ".vite", ".vite-temp", ".vitest"])
_EDITABLE_FILES = r"\.\./|[^/]*\.dist-info/|_*editable|[^/]*\.pth,|.*\.pyc,|.*version_*\.py,"
_TASK_RUNNERS = frozenset(["make", "just", "task"])


def sources_of(checkout: Checkout, fix: Fix, run: SetupRun, products: Collection[str], tree: str) -> Sources:
    """Return the sources of a setup that has just succeeded on `tree`."""
    installs = is_install(checkout, fix.path) or (fix.stage == "install" and not fix.path.endswith(".so"))
    built = [path for path in products if is_built(checkout, path)]
    has_hooks = installs and bool(built or generates_code(checkout, fix.path))
    is_scripted = _names_project_code(checkout, fix)
    if not run.trace:
        is_unknown = has_hooks or (not fix.inputs and (is_scripted or not installs))
        patches = [joined(fix.cwd, "patches/*"), *checkout.tracked.under(joined(fix.cwd, "patches"))]
        return Sources({}, states_of(checkout, patches), tree if is_unknown else None)

    tracked = set(checkout.tracked)
    used = {path: flags for path, flags in run.used.items() if not flags & (WRITE | FRESH)}
    read = {path for path, flags in used.items() if flags & (READ | EXEC) and path in tracked}
    listed = {path for path, flags in used.items() if flags & LIST and any(checkout.tracked.under(path))}
    direct = {path for path in read if not (installs and _describes_the_package(path))}
    possible = set[str]()
    if has_hooks or is_scripted or not installs:
        possible = {path for path in used if _may_be_source(checkout, fix, path)}
        possible |= {joined(folder, "*") for folder in listed}
        possible |= {joined(folder, name) for folder in parent_folders(fix.cwd) for name in LOCKFILES}
    if installs and (built or not (has_hooks or is_scripted)):
        # Installers read code for its version or its first line, and a check often repeats a `prepare` build itself.
        direct = {path for path in direct if not path.endswith(_SCRIPT_SUFFIXES) and not _is_program(checkout, path)}
    direct |= {
        joined(posixpath.dirname(path), f"*{suffix}")
        for path in direct
        if posixpath.dirname(path) in listed and (suffix := posixpath.splitext(path)[1]) not in ("", *_SCRIPT_SUFFIXES)
    }
    if earlier := recorded_sources(checkout).get(fix.path):  # an incremental build reads only what has changed
        direct |= {name for name in earlier.direct if name in used}
    if fix.stage == "declared" and fix.inputs and not installs:
        direct, possible = set(), direct | possible
    is_unknown = not (fix.inputs or installs) and (run.reads_git or _uses_local_daemon(run))
    return Sources(states_of(checkout, direct), states_of(checkout, possible - direct), tree if is_unknown else None)


def is_built(checkout: Checkout, product: str) -> bool:
    """Whether a setup's product may have been made from the project's code."""
    path = product.rstrip("/")
    is_version = path.endswith((".py", ".pyi")) and "version" in posixpath.basename(path)
    is_tool_state = not {".husky", ".yarn", ".bundle", ".eggs"}.isdisjoint(path.split("/")) or "/.pnp." in f"/{path}"
    return not (is_version or is_tool_state or is_cache(path) or is_install(checkout, path))


def generates_code(checkout: Checkout, install: str) -> bool:
    """Whether an install has an install script of the project's, or contains something built from the project."""
    root, reads = checkout.root / install, Reads()
    if root.name == "node_modules":
        folder = posixpath.dirname(install) or "."
        manifests = (path for path in checkout.tracked.named("package.json") if is_within(path, folder))
        scripts = (package_scripts(reads.text(checkout.root / path)) for path in manifests)
        commands = (each[name] for each in scripts for name in _INSTALL_SCRIPTS if name in each)
        hidden = [name for name in list_folder(root) if name[0] == "." and (root / name).is_dir()]
        is_generated = not _MANAGERS_FOLDERS.issuperset(hidden) or any(root.glob(".pnpm/*/node_modules/.prisma"))
        return is_generated or any(not re.fullmatch(_GENERATES_NOTHING, command) for command in commands)
    for origin in root.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
        is_own = f"{reads.json(origin).get('url')}/".startswith(f"{checkout.root.as_uri()}/")
        files = reads.text(origin.with_name("RECORD")).splitlines()
        if is_own and "dir_info" in reads.json(origin) and not all(re.match(_EDITABLE_FILES, file) for file in files):
            return True
    return False


def _describes_the_package(path: str) -> bool:
    name = posixpath.basename(path)
    return name in _MANIFESTS or re.fullmatch(_DESCRIPTIONS, name) is not None or path.startswith("requirements/")


def _is_program(checkout: Checkout, path: str) -> bool:
    return Reads().content(checkout.root / path, 2) == b"#!"


def _names_project_code(checkout: Checkout, fix: Fix) -> bool:
    """Whether the setup's command starts a task runner or a package script, or names a tracked file."""
    command = format_command(fix.setup or "")
    words = re.findall(r"[\w./@+-]+", command)
    paths = (joined(fix.cwd, word) for word in words)
    if not _TASK_RUNNERS.isdisjoint(words) or re.search(r"\b(?:npm|pnpm|yarn|bun) run\b|\bnpx\b", command):
        return True
    return any(path in checkout.tracked and not _describes_the_package(path) for path in paths)


def _may_be_source(checkout: Checkout, fix: Fix, path: str) -> bool:
    """Whether a path that the setup looked at is tracked, absent, or another setup's product."""
    parts = path.split("/")
    return not (is_within(path, fix.path) or is_dotenv(path) or ".git" in parts or any(map(is_cache, parts)))


def _uses_local_daemon(run: SetupRun) -> bool:
    """Whether the setup talked to a build daemon or a container engine, whose reads are not in the trace."""
    connections = run.trace.connections if run.trace else []
    return any(re.search("docker|podman|java|bazel", f"{each.address} {each.server}") for each in connections)

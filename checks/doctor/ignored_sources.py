"""Finds ignored code that tracked code imports: files that are in no commit, or that only the primary checkout has.

This only gives early, specific advice. If a check uses any other ignored file, the clean checkout decides its result.
"""

import os
import posixpath
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from checks.config.registry import FILE_NAME
from checks.context import CheckContext
from checks.ecosystem_catalog import ECOSYSTEMS, of_file
from checks.files.checkout import Checkout, is_within, joined
from checks.files.kinds import INSTALLS, is_auto_loaded, is_cache, is_generated, is_source, sources_in
from checks.files.memo import Reads, per_index
from checks.files.outputs import ignored_outputs
from checks.files.package_managers import NODE_MANAGERS, PYTHON_MANAGERS
from checks.findings import Finding, Fix, blocker
from checks.hints import git_command

# At a project's top level these are build output. Deeper down, `build/` may be a package that a broad rule ignores.
_BUILDS = frozenset("build _build dist out target vendor coverage site public storybook-static".split())  # noqa: SIM905
_NODE_BUILDS = frozenset(["lib", "es", "esm", "cjs", "types"])
_MAX_SEARCHES = 50


def examine_ignored_sources(
    checkout: Checkout, languages: Mapping[CheckContext, list[str]], declared: Collection[str], provided: list[str]
) -> None:
    """Report ignored source to each check whose `languages` may load it. `provided` paths are copied or set up."""
    accounted = [*declared, *provided]
    outputs = ignored_outputs(checkout)
    paths = [entry.rstrip("/") for entry in checkout.ignored if entry not in outputs and _may_contain_source(entry)]
    # Build backends write these during an install, whoever runs it, so they count as part of the install.
    versions = [path for path in paths if path.endswith("_version.py")]

    def scan(reads: Reads) -> list[tuple[str, str | None, str | None]]:
        """Return each link to another checkout's source, and each uncommitted source with its ignore rule."""
        found: list[tuple[str, str | None, str | None]] = []
        for path in paths[:_MAX_SEARCHES]:
            files = sources_in(checkout.root, path, reads)
            files = [file for file in files if not any(is_within(file, each) for each in accounted)]
            language = next(filter(None, map(of_file, files)), None)
            if files and checkout.foreign_owner(path) and os.path.islink(checkout.root / path):
                if path not in ("target", "vendor"):  # those are left to their ecosystems
                    found.append((path, language, None))
            elif file := _uncommitted_source(checkout, path, files, language, reads):
                found.append((path, language, checkout.git.ignore_rule(file) or ""))
        return found

    sources = per_index(checkout, ("ignored", paths, accounted, checkout.others), scan) if paths else []
    for path, language, rule in sources:
        for context in (context for context, used in languages.items() if language is None or language in used):
            if rule is None:
                context.foreign(path, path, "is a link to", Fix(path), path)
            else:
                message = f"{path} is in no commit, and Git ignores it" + (f" because of {rule}" if rule else "")
                add = git_command(checkout.root, "add", "-f", "--", path)
                advice = f"{add}  # or, if it is generated, declare it in {FILE_NAME}"
                context.add(blocker("ignored-source", path, message, advice=advice))
    for context, used in languages.items():
        for path in (each.rstrip("/") for each in provided if "node" in used):
            if path not in declared and (checkout.root / path).is_dir() and _is_build(checkout, path, Reads()):
                from checks.ecosystems.node.builds import examine_build

                examine_build(context, path)
        if "python" in used:
            context.loads(*versions)
        for path, importer in _absent_imports(checkout, context, used):
            if not any(is_within(path, each) for each in accounted):
                # A build backend writes some such files, so an install that is needed anyway may fix this too.
                due = (finding.auto_fix for finding in context.findings if finding.fixed_path in context.installs)
                context.add(replace(absent_source(checkout, path, importer), auto_fix=next(due, None)))


def absent_source(checkout: Checkout, path: str, importer: str) -> Finding:
    message = f"{path} is missing: {importer} needs it, Git ignores it, and only {checkout.primary} has it"
    advice = f'Generate it, and give [dependencies."{path}"] a `setup` or `copy = true` in {FILE_NAME}'
    return blocker("missing-dependency", path, message, advice=advice)


def _may_contain_source(entry: str) -> bool:
    parts = entry.rstrip("/").split("/")
    if any(part.startswith(".") or part in INSTALLS or is_cache(part) for part in parts):
        return False
    is_folder = entry.endswith("/") or "." not in parts[-1]  # or a link to a folder
    return is_folder or is_source(entry) or entry.endswith((".so", ".node"))


def _uncommitted_source(
    checkout: Checkout, path: str, files: list[str], language: str | None, reads: Reads
) -> str | None:
    """Return one of `files` that was written by hand in this checkout, if the code loads the ignored `path`."""
    if not files or _is_build(checkout, path, reads) or reads.watch(checkout.root / path / ".git"):
        return None
    is_linked = checkout.primary not in (None, checkout.root)
    local = (file for file in files if not (is_linked and reads.watch(f"{checkout.primary}/{file}")))
    file = next((file for file in local if not is_generated(checkout.root, file, reads)), None)
    is_automatic = file == path and is_auto_loaded(path)
    return file if file and (is_automatic or _importer(checkout, path, language)) else None


def _is_build(checkout: Checkout, path: str, reads: Reads) -> bool:
    parent, name = posixpath.split(path)
    folder = checkout.root / parent
    if name in _NODE_BUILDS and reads.watch(folder / "package.json"):
        return reads.watch(folder / "tsconfig.json") or '"build' in reads.text(folder / "package.json")
    if name.startswith(".") and name in reads.text(folder / "package.json"):
        return True
    if name.lstrip(".") not in _BUILDS and not name.startswith(("build-", "cmake-build", "dist-")):
        return False
    manifests = (manifest for traits in ECOSYSTEMS.values() for manifest in traits.manifests)
    return parent in ("", "docs", "doc") or any(os.path.exists(folder / manifest) for manifest in manifests)


def _importer(checkout: Checkout, path: str, language: str | None) -> str | None:
    from checks.ecosystems.importers import importers

    return next(importers(checkout, path, language, indented=False), None)


def _absent_imports(checkout: Checkout, context: CheckContext, used: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each ignored path that only the primary checkout has, with a tracked file that imports it."""
    calls = [call for call in context.invocations if call.program not in NODE_MANAGERS | PYTHON_MANAGERS]
    runners = ("pytest", "unittest", "jest", "vitest", "mocha", "node", "python", "python3", "go")
    primary = checkout.primary
    if context.check.after or len(calls) != 1 or (calls[0].module or calls[0].program) not in runners:
        return  # a check that does more than run the tests may generate the code first
    if primary is None or primary == checkout.root or not primary.is_dir() or len(used) != 1:
        return

    def scan(reads: Reads) -> list[tuple[str, str]]:
        git = checkout.git.of(primary)
        reads.watch(git.index)
        reads.watch(primary)
        found: list[tuple[str, str]] = []
        for entry in filter(_may_contain_source, git.ignored()):
            path = entry.rstrip("/")
            is_checkout = any(other.is_relative_to(primary / path) for other in (checkout.root, *checkout.others))
            if is_checkout or len(found) >= _MAX_SEARCHES or reads.watch(checkout.root / path):
                continue
            if any(of_file(file) == used[0] for file in sources_in(primary, path, reads)):
                is_wanted = is_within(path, context.check.cwd) and not _is_build(checkout, path, reads)
                found.append((path, (is_wanted and _importer(checkout, path, used[0])) or ""))
        return [(path, importer) for path, importer in found if importer and not _is_shadowed(checkout, path)]

    yield from per_index(checkout, ("absent", used[0], context.check.cwd), scan)


def _is_shadowed(checkout: Checkout, path: str) -> bool:
    """Whether the import that seems to name `path` could mean a tracked file or an installed package."""
    stem = posixpath.basename(path).partition(".")[0]
    twins = [f"{stem}{suffix}" for suffix in (".py", ".js", ".ts", "/__init__.py", "/index.js", "/index.ts")]
    is_tracked = any(f"/{each}".endswith(f"/{twin}") for twin in twins for each in checkout.tracked.ending(twin))
    return is_tracked or not checkout.git.ignore_rule(joined(path) + ("" if "." in posixpath.basename(path) else "/"))

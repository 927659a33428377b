"""Finds source code that Git ignores: files here that are in no commit, or files that only the primary checkout has."""

import os
import posixpath
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from checks.config.registry import FILE_NAME
from checks.context import CheckContext
from checks.ecosystem_catalog import ECOSYSTEMS, of_file
from checks.files.checkout import Checkout, is_within, joined
from checks.files.kinds import INSTALLS, is_auto_loaded, is_cache, is_generated, is_source, sources_in
from checks.files.links import find_foreign_link
from checks.files.memo import Reads, per_index
from checks.files.outputs import ignored_outputs
from checks.files.package_managers import NODE_MANAGERS, PYTHON_MANAGERS
from checks.findings import Finding, Fix, blocker

# At a project's top level these are build output. Deeper down, `build/` may be a package that a broad rule ignores.
_BUILDS = frozenset("build _build dist out target vendor coverage site public storybook-static".split())  # noqa: SIM905
_NODE_BUILDS = frozenset(["lib", "es", "esm", "cjs", "types"])
_PERSONAL = ("local_settings.", "settings_local.")
_TOOL_FOLDERS = frozenset(
    """.agents .angular .astro .bundle .cargo .claude .codex .contentlayer .cursor .direnv .docusaurus .eggs .expo
    .gemini .git .github .husky .idea .next .nuxt .output .pnpm-store .react-router .source .svelte-kit .terraform
    .vercel .vscode .worktrees .wrangler .yarn""".split()  # noqa: SIM905
)
_MAX_SEARCHES = 50


def examine_ignored_sources(
    checkout: Checkout, languages: Mapping[CheckContext, list[str]], declared: Collection[str], provided: list[str]
) -> None:
    """Report ignored source to each check whose `languages` may load it. `provided` paths are copied or set up."""
    accounted = [*declared, *provided]
    outputs = ignored_outputs(checkout)
    entries = [entry for entry in checkout.ignored if entry not in outputs and _may_contain_source(entry)]

    def scan(reads: Reads) -> list[tuple[str, str | None, str, str, str | None]]:
        found: list[tuple[str, str | None, str, str, str | None]] = []
        for entry in entries:
            link = find_foreign_link(checkout, entry.rstrip("/"), reads, only_source=True)
            if files := sources_in(checkout.root, link or entry, reads):
                classified = _classify(checkout, entry, files, accounted, reads, may_search=len(found) < _MAX_SEARCHES)
                is_loaded = link and (classified[2] == "build" or _importer(checkout, entry.rstrip("/"), classified[1]))
                found.append((*classified, link if is_loaded else None))
        return [each for each in found if each[2] != "unused"]

    key = ("hidden", entries, accounted, checkout.others)
    for entry, language, role, rule, link in per_index(checkout, key, scan) if entries else ():
        path = entry.rstrip("/")
        for context in (context for context, used in languages.items() if language is None or language in used):
            if link or (os.path.islink(checkout.root / path) and checkout.foreign_owner(path)):
                if role != "accounted" and path not in ("target", "vendor"):  # their ecosystems handle these
                    context.foreign(path, link or path, "has a link to" if link else "is a link to", Fix(path), path)
            elif language == "node" and role in ("build", "accounted") and path not in declared:
                from checks.ecosystems.node.builds import examine_build

                if role == "build" or _is_build(checkout, path, Reads()):
                    examine_build(context, path)
            elif role == "stray" or (role == "idle" and path in context.analysis.scripts):
                message = f"{path} is in no commit, and Git ignores it" + (f" because of {rule}" if rule else "")
                advice = f"git add -f {shlex.quote(path)}  # or, if it is generated, declare it in {FILE_NAME}"
                context.add(blocker("ignored-source", path, message, advice=advice))
            if role != "build" or language == "node":  # only Node tests import build output
                context.loads(path)
    for context, used in languages.items():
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
    if is_cache(entry) or not (INSTALLS | _TOOL_FOLDERS).isdisjoint(parts) or any(map(is_cache, parts)):
        return False
    is_folder = entry.endswith("/") or "." not in parts[-1][1:]  # or a link to a folder
    return is_folder or is_source(entry) or entry.endswith((".so", ".node"))


def _is_personal(file: str, entry: str) -> bool:
    """Whether a file has personal settings. A `local.py` does only if it is ignored by name, not with its folder."""
    name = posixpath.basename(file)
    return name.startswith(_PERSONAL) or ".local." in name or (name.startswith("local.") and file == entry)


def _classify(
    checkout: Checkout, entry: str, files: list[str], accounted: list[str], reads: Reads, *, may_search: bool
) -> tuple[str, str | None, str, str]:
    """Return an ignored entry with its ecosystem, its role and its ignore rule.

    The roles are `accounted` (declared or set up), `build` (build output), `known` (generated, personal, or also in
    the primary checkout), `unused` (a tool's folder), `idle` (source that nothing seems to load) and `stray` (source
    that is probably loaded). A `stray` entry blocks the check.
    """
    path, root = entry.rstrip("/"), checkout.root
    language = next(filter(None, map(of_file, files)), None)
    if all(any(is_within(file, each) for each in accounted) for file in files):
        return entry, language, "accounted", ""
    # Most folders with a leading dot belong to a tool, and only Node can import from one.
    is_dotted = "/." in "/" + (posixpath.dirname(path) if path in files else path)
    if is_dotted and not (language == "node" and may_search and _importer(checkout, path, language)):
        return entry, language, "unused", ""
    if _is_build(checkout, path, reads) or reads.watch(root / path / ".git"):
        return entry, language, "build", ""
    is_linked = checkout.primary not in (None, root)
    local = (file for file in files if not (is_linked and reads.watch(f"{checkout.primary}/{file}")))
    own = [file for file in local if not _is_personal(file, entry) and not is_generated(root, file, reads)]
    if not own:
        return entry, language, "known", ""
    # Scratch files collect in the primary checkout and at any root. There, a file counts only if it is loaded.
    parent, suffix = posixpath.dirname(path), posixpath.splitext(own[0])[1]
    is_beside_source = bool(parent) and any(each.endswith(suffix) for each in checkout.tracked.under(parent))
    is_stray = (
        (is_linked and is_beside_source)
        or (path in own and is_auto_loaded(path) and (is_beside_source or not parent))
        or (may_search and _importer(checkout, path, language) is not None)
    )
    return entry, language, "stray" if is_stray else "idle", checkout.git.ignore_rule(own[0]) or ""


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


def _importer(checkout: Checkout, path: str, language: str | None, *, indented: bool = True) -> str | None:
    from checks.ecosystems.importers import importers

    return next(importers(checkout, path, language, indented=indented), None)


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
                # An indented import is likely inside a `try`.
                found.append((path, (is_wanted and _importer(checkout, path, used[0], indented=False)) or ""))
        return [(path, importer) for path, importer in found if importer and not _is_shadowed(checkout, path)]

    yield from per_index(checkout, ("absent", used[0], context.check.cwd), scan)


def _is_shadowed(checkout: Checkout, path: str) -> bool:
    """Whether the import that seems to name `path` could mean a tracked file or an installed package."""
    stem = posixpath.basename(path).partition(".")[0]
    twins = [f"{stem}{suffix}" for suffix in (".py", ".js", ".ts", "/__init__.py", "/index.js", "/index.ts")]
    is_tracked = any(f"/{each}".endswith(f"/{twin}") for twin in twins for each in checkout.tracked.ending(twin))
    return is_tracked or not checkout.git.ignore_rule(joined(path) + ("" if "." in posixpath.basename(path) else "/"))

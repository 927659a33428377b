"""Compares node_modules with the lockfile, the manifests and the project's own packages."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from checks.ecosystems.node.project import Project, packages_in
from checks.files.checkout import Checkout, joined, parent_folders
from checks.files.memo import Reads, items, table
from checks.programs import output_of


def unmet(checkout: Checkout, project: Project, reads: Reads) -> list[str]:
    base = checkout.root / project.folder
    problems = list(_against_manifests(checkout, project, reads))
    if project.lock and project.manager == "npm":
        problems += _against_npm(base, table(reads.json(checkout.root / project.lock)), reads)
    elif project.lock and project.manager == "pnpm":
        problems += _against_pnpm(base, checkout.root / project.lock, reads)
    elif project.lock and project.lock.endswith("bun.lockb"):
        reads.watch(checkout.root / project.lock)
        as_yarn = output_of(["bun", "bun.lockb"], base, dict(os.environ))
        problems += _against_yarn(checkout, project, as_yarn, reads) if as_yarn else ["Bun cannot read the lockfile"]
    elif project.lock and project.manager == "bun":
        problems += _against_bun(checkout, project, reads)
    elif project.lock and project.manager == "yarn":
        problems += _against_yarn(checkout, project, reads.text(checkout.root / project.lock), reads)
    return sorted(set(problems))


def extras(checkout: Checkout, project: Project, reads: Reads) -> list[str]:
    """Return the installed packages that nothing depends on."""
    modules = checkout.root / project.install
    names = packages_in(modules, reads)
    if project.lock and not project.lock.endswith(".lockb"):
        lock = reads.text(checkout.root / project.lock).replace("node_modules/", " ")
        asked = set(re.findall(r"""[\s"']/?((?:@[\w.-]+/)?\w[\w.-]*)[@"/]""", lock))
    else:
        homes = [*(modules / name for name in names), *(checkout.root / folder for folder in project.wants)]
        kinds = ("dependencies", "optionalDependencies", "peerDependencies")
        manifests = [reads.json(home / "package.json") for home in homes]
        asked = {name for manifest in manifests for kind in kinds for name in table(manifest, kind)}
    return sorted(set(names).difference(asked, project.members, *project.wants.values()))


def differing_copies(checkout: Checkout, project: Project, reads: Reads) -> list[str]:
    """Return the source files that differ from their copies in node_modules, which `file:` or `cp -L` can make."""
    local = {(project.folder, name): source for name, source in project.members.items()}
    for folder, wants in project.wants.items():
        for name, wanted in wants.items():
            if wanted.startswith(("file:", "link:", "./", "../")):
                local[folder, name] = joined(folder, wanted.removeprefix("file:").removeprefix("link:"))
            elif name in project.members:
                local[folder, name] = project.members[name]
    differing = set()
    for (folder, name), source in local.items():
        copy, original = _resolved(checkout, folder, name, reads), checkout.root / source
        if not copy or not original.is_dir() or copy.resolve() == original.resolve():
            continue
        wanted = project.wants[folder].get(name, "")
        is_published = _version(copy, reads) != _version(original, reads) and wanted[:1] in "^~0123456789"
        for parent, folders, files in os.walk(copy) if not is_published else ():
            folders[:] = [each for each in folders if each != "node_modules"]
            for file in (os.path.relpath(f"{parent}/{each}", copy) for each in files):
                if not reads.watch(original / file) or reads.content(copy / file) != reads.content(original / file):
                    differing.add(joined(source, file))
    return sorted(differing)


def _resolved(checkout: Checkout, folder: str, name: str, reads: Reads) -> Path | None:
    places = (checkout.root / each / "node_modules" / name for each in parent_folders(folder))
    return next((place for place in places if reads.watch(place)), None)


def _version(package: Path, reads: Reads) -> str:
    return str(reads.json(package / "package.json").get("version", "")).lstrip("v=")


def _against_manifests(checkout: Checkout, project: Project, reads: Reads) -> Iterator[str]:
    """Yield missing packages, and wrong versions if there is no lockfile. With one, overrides may explain them."""
    for folder, wants in project.wants.items():
        for name, wanted in wants.items():
            package = _resolved(checkout, folder, name, reads)
            if not package:
                yield f"{name} is not installed"
            elif not project.lock and _is_outside_range(version := _version(package, reads), wanted):
                yield f"{name} is {version}, not {wanted}"


def _is_outside_range(version: str, wanted: str) -> bool:
    """Whether `wanted` is a range that excludes `version`. A tag, a path, a URL or `*` excludes nothing."""
    import nodesemver

    if not nodesemver.parse(version, loose=False) or nodesemver.valid_range(wanted, loose=False) in (None, "*"):
        return False
    return not nodesemver.satisfies(version, wanted, include_prerelease=True)


def _against_npm(base: Path, lock: dict[str, object], reads: Reads) -> Iterator[str]:
    legacy = {f"node_modules/{name}": it for name, it in table(lock, "dependencies").items()}
    for path, fields in (table(lock, "packages") or legacy).items():
        entry, (_, is_installed, name) = table(fields), path.rpartition("node_modules/")
        wanted = str(entry.get("version", ""))
        if not is_installed:
            continue
        if not reads.watch(base / path):
            if not entry.keys() & {"optional", "devOptional", "peer", "extraneous"}:
                yield f"{name} is not installed"
        elif wanted[:1].isdigit() and (version := _version(base / path, reads)) != wanted:
            yield f"{name} is {version or 'incomplete'}, not {wanted}"


def _against_pnpm(base: Path, lock: Path, reads: Reads) -> Iterator[str]:
    """Compare the lockfile with the copy that pnpm saved when it installed, and with the installed versions."""

    def packages(path: Path) -> set[str]:
        # If there are two documents, the first locks pnpm itself.
        document = reads.text(path).rpartition("\n---\n")[2]
        section = "".join(re.findall(r"(?ms)^packages:\n(.*?)(?=^\S|\Z)", document))
        return set(re.findall(r"""(?m)^  ['"]?/?([^\s'"].*?)['"]?:(?: \{\})?$""", section))

    wanted = packages(lock)
    if reads.watch(installed := base / "node_modules/.pnpm/lock.yaml"):
        yield from (f"{package} is not installed" for package in wanted - packages(installed))
    names = {package.rpartition("@")[0] for package in wanted if package.rpartition("@")[2][:1].isdigit()}
    for name in names.intersection(packages_in(base / "node_modules", reads)):
        version = _version(base / "node_modules" / name, reads)
        if not any(package.partition("(")[0] == f"{name}@{version}" for package in wanted):
            yield f"{name} is {version}, which is not locked"


def _against_yarn(checkout: Checkout, project: Project, lock: str, reads: Reads) -> Iterator[str]:
    by_range: dict[tuple[str, str], str] = {}
    for header, version in re.findall(r'(?m)^([^\s#].*):\n  version:? "?([^"\n]+)', lock):
        for pattern in header.replace('"', "").split(", "):
            name, _, wanted = pattern[1:].partition("@")
            by_range[pattern[0] + name, wanted.removeprefix("npm:")] = version
    by_name: dict[str, set[str]] = {}
    for (name, _), version in by_range.items():
        by_name.setdefault(name, set()).add(version)
    modules = checkout.root / project.install
    expected = [(modules / name, by_name.get(name)) for name in packages_in(modules, reads)]
    for folder, wants in project.wants.items():
        pinned = ((_resolved(checkout, folder, name, reads), by_range.get((name, wants[name]))) for name in wants)
        expected += [(package, {version}) for package, version in pinned if package and version]
    for package, versions in expected:
        if versions and not package.is_symlink() and (version := _version(package, reads)) not in versions:
            name = str(package).rpartition("node_modules/")[2]
            yield f"{name} is {version or 'incomplete'}, not {' or '.join(sorted(versions))}"


def _against_bun(checkout: Checkout, project: Project, reads: Reads) -> Iterator[str]:
    """Compare bun.lock with what Node would resolve. Its key `a/b` is the package `b` as `a` sees it."""
    lock: object = None
    with contextlib.suppress(ValueError):  # it is JSON with trailing commas
        lock = json.loads(re.sub(r",(\s*\n\s*[}\]])", r"\1", reads.text(checkout.root / str(project.lock))))
    if lock is None:
        yield "the lockfile is malformed"
    base = checkout.root / project.folder
    store = reads.names(base / "node_modules/.bun")  # only an isolated install has one
    for key, fields in table(lock, "packages").items():
        locked = re.fullmatch(r"(.+)@(\d[\w.+-]*)", str(next(iter(items(fields)), "")))
        names = re.findall(r"(?:@[^/]+/)?[^/]+", key)
        if not locked:
            continue  # a workspace, a path or a URL
        folder = checkout.root / project.members.get(names[0], project.folder)
        package = _find_from(folder, names[1:] if names[0] in project.members else names, base, reads)
        if package and (version := _version(package, reads)) != locked[2]:
            yield f"{names[-1]} is {version or 'incomplete'}, not {locked[2]}"
        elif not package:
            prefix = f"{locked[1].replace('/', '+')}@"
            stored = [name.removeprefix(prefix).partition("+")[0] for name in store if name.startswith(prefix)]
            # A package that is absent altogether may be optional. If it is not, the check can only fail.
            if stored and locked[2].partition("+")[0] not in stored:
                yield f"{locked[1]} is {' or '.join(stored)}, not {locked[2]}"


def _find_from(folder: Path, names: list[str], top: Path, reads: Reads) -> Path | None:
    """Follow a chain of dependencies as Node does, without leaving `top`."""
    for name in names:
        homes = (each / "node_modules" / name for each in (folder, *folder.parents) if each.is_relative_to(top))
        if (found := next((home for home in homes if reads.watch(home)), None)) is None:
            return None
        folder = found.resolve()
    return folder

"""Compares the imports in a project's code with the packages in an environment."""

import os
import posixpath
import re
from collections.abc import Iterator

from checks.commands.analysis import Invocation
from checks.context import CheckContext
from checks.ecosystems.dropped_packages import dropped
from checks.ecosystems.python import site_packages
from checks.ecosystems.python.project import PACKAGING_TOOLS, Project, name_of, normalised
from checks.files.checkout import Checkout, is_within, joined, parent_folders
from checks.files.kinds import is_test_file
from checks.files.memo import Reads, memoised, per_index

_PYTEST_FILES = ("pyproject.toml", "pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", "setup.cfg")


def unimportable(context: CheckContext, call: Invocation, project: Project, sites: list[str]) -> str | None:
    """Return a module that the tests need and that only installing the project would provide. None if unsure."""
    checkout = context.checkout
    if "PYTHONPATH" in context.env or any(word.startswith("PYTHONPATH=") for word, _ in context.analysis.assigned):
        return None

    def find(reads: Reads) -> str | None:
        found = [site_packages.read_site(site, reads) for site in sites]
        present = {name for site in found for name in site.distributions}
        if project.name in present:
            return None
        from checks.ecosystems.importers import python_importers

        reads.watch(checkout.git.index)
        places = [*sites, *(path for site in found for path in site.paths)]
        places += [str(checkout.root / call.cwd)] if call.module else []
        own = dict(_own_modules(checkout, project, reads)) if project.is_installable else {}
        locked = [name_of(each) for each in project.runtime if project.lock and ";" not in each]
        wanted = [*own, *(name.replace("-", "_") for name in locked if name not in present)]
        absent = {name for name in wanted if not any(_has_module(place, name, reads) for place in places)}
        uses = [use for use in python_importers(checkout, absent, indented=False) if is_within(use[0], call.cwd)]
        needed = [name for file, name in uses if name not in own or is_test_file(posixpath.basename(file))]
        if needed and not _edits_path(checkout, call, reads):
            return next((name for name in needed if name not in own or not _is_root(checkout, own[name])), None)
        return None

    return memoised(checkout, ("unimportable", project, sites, call.cwd, call.argv), find)


def dropped_but_used(checkout: Checkout, project: Project, sites: list[str], programs: list[str]) -> list[str]:
    """Return the installed packages that the project has removed, but that its code or these programs still use."""
    files = [name.removeprefix("file:") for name in project.bundles if name.startswith("file:")]
    manifests = [joined(project.folder, name) for name in (*project.manifests, *files)]

    def find_extras(reads: Reads) -> dict[str, str]:
        found = [(site, *each) for site in sites for each in site_packages.read_site(site, reads).distributions.items()]
        homes = {name: f"{site}/{fields[1]}" for site, name, fields in found if name != project.name}
        if project.lock:
            listed = re.findall(r'(?m)^name = "(.+)"', reads.text(checkout.root / project.lock))
        else:
            texts = (reads.text(f"{home}/METADATA") for home in homes.values())
            listed = [name for text in texts for name in re.findall(r"(?m)^Requires-Dist: ([\w.-]+)(?!.*extra)", text)]
        known = {*map(normalised, listed), *project.mentions, *PACKAGING_TOOLS}
        return {name: home for name, home in homes.items() if name not in known}

    extras = memoised(checkout, ("extras", project, sites), find_extras)
    names = dropped(checkout, [project.lock] if project.lock else manifests, extras, normalised)

    def find_used(reads: Reads) -> list[str]:
        from checks.ecosystems.importers import python_importers

        files = {name: reads.text(f"{extras[name]}/RECORD") for name in names}
        owners = {top: name for name in names for top in re.findall(r"(?m)^(\w+)(?:/|\.py,|\.\S*so,)", files[name])}
        used = {owners[top] for file, top in python_importers(checkout, owners) if is_within(file, project.workspace)}
        for name in names:
            is_plugin = "pytest" in programs and "[pytest11]" in reads.text(f"{extras[name]}/entry_points.txt")
            is_run = any(owners.get(each) == name or f"/bin/{each}," in files[name] for each in programs)
            used |= {name} if is_plugin or is_run else set()
        return sorted(used)

    return per_index(checkout, ("left-behind", sites, names, programs), find_used) if names else []


def _has_module(folder: str, module: str, reads: Reads) -> bool:
    return any(reads.watch(f"{folder}/{module}{end}") for end in ("", ".py"))


def _own_modules(checkout: Checkout, project: Project, reads: Reads) -> Iterator[tuple[str, str]]:
    source, flat = joined(project.folder, "src"), project.name.replace("-", "_")
    yield from ((name.removesuffix(".py"), source) for name in reads.names(checkout.root / source))
    if flat and _has_module(f"{checkout.root}/{project.folder}", flat, reads):
        yield flat, project.folder


def _edits_path(checkout: Checkout, call: Invocation, reads: Reads) -> bool:
    folders = parent_folders(call.cwd)
    settings = (reads.text(checkout.root / folder / name) for folder in folders for name in _PYTEST_FILES)
    is_set = any(re.search(r"(?i)python_?path|import-mode", text) for text in (*settings, *call.argv))
    return is_set or bool(checkout.git.files_matching(r"sys\.path|addsitedir", ["*test*.py"]))


def _is_root(checkout: Checkout, folder: str) -> bool:
    """Whether pytest puts `folder` on the path, as it does the first folder above a test that is not a package."""
    names = {file: posixpath.basename(file) for file in checkout.tracked.under(folder) if file.endswith(".py")}
    tests = (file for file, name in names.items() if is_test_file(name) or name == "conftest.py")
    for parent in {posixpath.dirname(file) or "." for file in tests}:
        outside = (each for each in parent_folders(parent) if not os.path.exists(checkout.root / each / "__init__.py"))
        if next(outside, None) == folder:
            return True
    return False

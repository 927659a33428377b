"""Reads a Python environment's packages and where its imports point. Runs none of its code."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from checks.ecosystems.python.project import normalised
from checks.files.checkout import Checkout, is_within, joined
from checks.files.kinds import is_generated
from checks.files.memo import Reads, memoised, per_index, table
from checks.programs import interpreter_of

_HOOKS = ("sitecustomize.py", "usercustomize.py")
_MAX_PATHS_ASKED = 200
_ABSOLUTE_PATH = r"""["'](/[^"'\n]+/[^"'\n]+)["']"""

Distribution = tuple[str, str, str, bool]
"""The version, the metadata folder's name, the source folder (if known), and whether the install is editable."""


class Site(NamedTuple):
    paths: dict[str, str]
    """The outside paths that can be imported, each with the file that points to it."""
    distributions: dict[str, Distribution]


def scan(checkout: Checkout, site: str) -> Site:
    return Site._make(memoised(checkout, ("site", site), lambda reads: tuple(read_site(site, reads))))


def read_site(site: str, reads: Reads) -> Site:
    found = Site({}, {})
    for name in reads.names(site):
        path = f"{site}/{name}"
        stem, suffix = os.path.splitext(name)
        if os.path.islink(path):
            found.paths[os.path.realpath(path)] = name
        if suffix in (".pth", ".egg-link") or name in _HOOKS:
            found.paths.update(_paths_in(site, name, reads))
        if suffix == ".egg-link":
            origin = joined(site, reads.text(path).partition("\n")[0].strip())
            found.distributions[normalised(stem)] = "", name, origin, True
        elif suffix in (".dist-info", ".egg-info", ".egg"):
            project, version, *_ = [*stem.split("-"), ""]
            found.distributions[normalised(project)] = version, name, *_origin(path, reads)
    return found


def _paths_in(site: str, name: str, reads: Reads) -> Iterator[tuple[str, str]]:
    """Yield (path, file) for each folder that a .pth file lists, or that a build backend's hook has as a string."""
    for line in reads.text(f"{site}/{name}").splitlines():
        if name in _HOOKS or line.startswith(("import ", "import\t")):
            modules = [f"{module}.py" for module in re.findall(r"\bimport\s+(\w+)", line)]
            for file, text in [(name, line), *((module, reads.text(f"{site}/{module}")) for module in modules)]:
                for path in re.findall(_ABSOLUTE_PATH, text):
                    yield (f"{path}.py" if not os.path.exists(path) and os.path.exists(f"{path}.py") else path), file
        elif line.strip() not in ("", ".", "..", "../") and not line.startswith("#"):
            yield joined(site, line.strip()), name


def _origin(metadata: str, reads: Reads) -> tuple[str, bool]:
    if not os.path.exists(f"{metadata}/direct_url.json"):
        return "", False
    from urllib.parse import unquote, urlsplit

    record = reads.json(f"{metadata}/direct_url.json")
    folder = joined(unquote(urlsplit(str(record.get("url"))).path), str(record.get("subdirectory", ".")))
    return (folder, bool(table(record, "dir_info").get("editable"))) if "dir_info" in record else ("", False)


def origins(checkout: Checkout, venv: str) -> list[tuple[str, str]]:
    """Return (script, other virtualenv) for each script in `venv` that was made for another one."""

    def find(reads: Reads) -> list[tuple[str, str]]:
        found = []
        for name in reads.names(f"{venv}/bin"):
            script = f"{venv}/bin/{name}"
            if name == "activate":
                assigned = re.search(r"""(?m)^\s*(?:export )?VIRTUAL_ENV=["']?(/[^"'\n]+)""", reads.text(script))
                found += [(name, assigned[1])] if assigned else []
            elif not os.path.islink(script) and (interpreter := interpreter_of(script, reads)):
                prefix, is_python, _ = interpreter.rpartition("/bin/python")
                is_virtual = is_python and (not os.path.exists(prefix) or os.path.exists(f"{prefix}/pyvenv.cfg"))
                found += [(name, prefix)] if prefix and is_virtual else []
        return [(name, origin) for name, origin in found if os.path.realpath(origin) != os.path.realpath(venv)]

    return memoised(checkout, ("origins", venv), find)


def differences(checkout: Checkout, site: str, metadata: str, folder: str) -> list[str]:
    """Return the files in which an installed copy differs from the source in `folder`."""

    def compare(reads: Reads) -> list[str]:
        base, copies = _copied_files(site, metadata, reads)
        if any(name.endswith(".pth") for name in copies) and all("/" not in name for name in copies):
            return []  # an editable install that is not marked as one
        tracked = set(checkout.tracked.under(folder))
        differing, unmatched, packages = [], [], {}
        for name in copies:
            usual = (joined(folder, top, name) for top in ("src", ".", "lib", "python"))
            others = (path for path in tracked if path.endswith(f"/{name}"))
            source = next((path for path in usual if path in tracked), None) or min(others, key=len, default=None)
            if source is None:
                is_module = name.endswith(".py") and "/" in name
                if name.endswith(".so") or (is_module and not is_generated(checkout.root, f"{base}/{name}", reads)):
                    differing.append(name)
                elif not is_module and not name.endswith("_version.py"):
                    unmatched.append(name)
            elif reads.content(f"{base}/{name}") != reads.content(checkout.root / source):
                differing.append(source)
            if source and "/" in name:
                packages[source.removesuffix(name) + name.partition("/")[0]] = source.removesuffix(name)
        for package, top in packages.items():
            modules = (path for path in tracked if is_within(path, package) and path.endswith(".py"))
            differing += [path for path in modules if path[len(top) :] not in copies and "test" not in path[len(top) :]]
        # A build makes such files too, so only the history can tell that one was deleted.
        return sorted(differing + checkout.git.ever_tracked(unmatched[:_MAX_PATHS_ASKED]))

    return per_index(checkout, ("copy", site, metadata, folder), compare)


def _copied_files(site: str, metadata: str, reads: Reads) -> tuple[str, dict[str, None]]:
    """Return the folder that contains a distribution's files, and their paths in it."""
    import csv

    names = [row[0] for row in csv.reader(reads.text(f"{site}/{metadata}/RECORD").splitlines()) if row]
    base = f"{site}/{metadata}" if metadata.endswith(".egg") else site
    if not names:  # an egg, which has no RECORD
        listing = f"{base}/EGG-INFO" if metadata.endswith(".egg") else f"{site}/{metadata}"
        for top in reads.text(f"{listing}/top_level.txt").split():
            names += [f"{top}.py"] if os.path.exists(f"{base}/{top}.py") else []
            for parent, _, files in os.walk(f"{base}/{top}"):
                names += [os.path.relpath(f"{parent}/{file}", base) for file in files]
    kept = (name for name in names if not name.startswith(("..", "/", f"{metadata}/")) and not name.endswith(".pyc"))
    return base, dict.fromkeys(kept)

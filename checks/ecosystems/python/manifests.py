"""Reads a Python project's manifests and requirements files. Nothing is run."""

import ast
import configparser
import contextlib
import posixpath
import re
import warnings
from pathlib import Path
from typing import Any

from checks.ecosystem_catalog import ECOSYSTEMS
from checks.ecosystems.python.hatch import hatch_environments
from checks.ecosystems.python.project import Project, name_of, normalised
from checks.files.checkout import Checkout, joined, parent_folders
from checks.files.memo import Reads, items, table
from checks.files.package_managers import PYTHON_LOCKFILES

_REQUIREMENT_FOLDERS = ("requirements", "tests", "test", "ci")


def read_project(checkout: Checkout, folder: str, reads: Reads) -> Project:
    base = checkout.root / folder
    manifests = [name for name in ECOSYSTEMS["python"].manifests if reads.watch(base / name)]
    pyproject, setup_cfg = reads.toml(base / "pyproject.toml"), read_ini(reads.text(base / "setup.cfg"))
    declared, poetry = table(pyproject, "project"), table(pyproject, "tool", "poetry")
    setup_py = _setup_arguments(reads.text(base / "setup.py"))
    names = (each.get("name") for each in (declared, poetry, table(setup_cfg, "metadata"), setup_py))
    name = normalised(str(next(filter(None, names), "")))

    runtime = _strings(declared.get("dependencies")) + _from_poetry(table(poetry, "dependencies"))
    runtime += _strings(table(setup_cfg, "options").get("install_requires"))
    runtime += _strings(setup_py.get("install_requires"))
    extras = table(setup_py, "extras_require") | table(setup_cfg, "options.extras_require")
    extras |= table(declared, "optional-dependencies")
    bundles = {f"extra:{extra}": _strings(listed) for extra, listed in extras.items()}
    groups = table(pyproject, "dependency-groups")
    bundles |= {f"group:{group}": _group(groups, group) for group in groups}
    legacy = _strings(table(pyproject, "tool", "uv").get("dev-dependencies"))
    if legacy := legacy + _from_poetry(table(poetry, "dev-dependencies")):
        bundles["poetry:dev"] = legacy
    for group, fields in table(poetry, "group").items():
        bundles[f"poetry:{group}"] = _from_poetry(table(fields, "dependencies"))
    for group, listed in table(pyproject, "tool", "pdm", "dev-dependencies").items():
        bundles[f"pdm:{group}"] = _strings(listed)
    pipfile = reads.toml(base / "Pipfile")
    runtime += list(table(pipfile, "packages"))
    if listed := list(table(pipfile, "dev-packages")):
        bundles["pipenv:dev"] = listed
    files = _requirement_files(base, reads)
    bundles |= {f"file:{file}": _listed_in(base, file, reads, ()) for file in files}
    tox = table(read_ini(reads.text(base / "tox.ini")), "testenv").get("deps")
    bundles["tox:testenv"] = [line for line in _strings(tox) if not re.search(r"[:{]", line)]
    for env, settings in hatch_environments(base, reads).items():
        listed = _strings(settings.get("dependencies")) + _strings(settings.get("extra-dependencies"))
        for key, kind in (("features", "extra"), ("dependency-groups", "group")):
            listed += [each for part in items(settings.get(key)) for each in bundles.get(f"{kind}:{part}", [])]
        bundles[f"hatch:{env}"] = [line for line in listed if "{" not in line]  # only Hatch can fill in its fields
    for listed in bundles.values():  # `project[extra]` means that extra's requirements
        for own in [each for each in listed if name and name_of(each) == name]:
            listed += [each for extra in re.findall(r"[\w-]+", own)[1:] for each in _strings(extras.get(extra))]

    roots = (each for each in parent_folders(folder) if _is_workspace_of(checkout, each, folder, reads))
    workspace = next(roots, folder)
    locks = [joined(workspace, lock) for lock in PYTHON_LOCKFILES if reads.watch(checkout.root / workspace / lock)]
    has_package = bool(name) and any(reads.watch(base / each) for each in ("src", name.replace("-", "_")))
    is_refused = poetry.get("package-mode") is False or table(pyproject, "tool", "uv").get("package") is False
    is_built = "build-system" in pyproject or bool(table(pyproject, "tool", "setuptools"))
    is_installable = "setup.py" in manifests or (bool(name) and (is_built or has_package))
    return Project(
        folder=folder,
        exists=bool(manifests or files),
        name=name,
        is_installable=is_installable and not is_refused,
        uses_poetry=bool(poetry) or any(lock.endswith("poetry.lock") for lock in locks),
        workspace=workspace,
        lock=next(iter(locks), None),
        manifests=[each for each in manifests if each in ("pyproject.toml", "setup.py", "setup.cfg")],
        runtime=runtime,
        bundles=bundles,
        mentions=sorted({name_of(each) for listed in (runtime, *bundles.values()) for each in listed}),
    )


def read_ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with contextlib.suppress(configparser.Error):
        parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


def _strings(value: object) -> list[str]:
    """Return the requirements in a list or in lines of text, without comments and options."""
    lines = value.replace("\\\n", " ").splitlines() if isinstance(value, str) else items(value)
    bare = (re.split(r"(?:^|\s)(?:#|--)", line)[0].strip() for line in lines if isinstance(line, str))
    return [line for line in bare if line[:1].isalnum() and not re.match(r"[\w+]+:", line)]


def _group(groups: dict[str, Any], name: str) -> list[str]:
    """Return a dependency group's requirements, or none if the group is malformed."""
    import dependency_groups

    try:
        return list(dependency_groups.resolve(groups, name))
    except (ValueError, TypeError, LookupError):
        return []


def _from_poetry(dependencies: dict[str, Any]) -> list[str]:
    """Convert Poetry's unconditional dependencies to requirements. A caret or tilde becomes a lower bound."""
    found = []
    for name, value in dependencies.items():
        is_plain = isinstance(value, str) or (table(value) and table(value).keys() <= {"version", "extras"})
        if name != "python" and is_plain:
            version = re.fullmatch(r"([\^~]?)(\d[\w.]*)", str(table(value).get("version", value)))
            found.append(f"{name}{'>=' if version[1] else '=='}{version[2]}" if version else name)
    return found


def _requirement_files(base: Path, reads: Reads) -> list[str]:
    found = [name for name in reads.names(base) if "requirements" in name]
    for folder in _REQUIREMENT_FOLDERS:
        found += [f"{folder}/{name}" for name in reads.names(base / folder) if "requirements" in folder + name]
    return [path for path in found if path.endswith(".txt")]


def _listed_in(base: Path, file: str, reads: Reads, seen: tuple[str, ...]) -> list[str]:
    text = "" if file in seen else reads.text(base / file)
    included = re.findall(r"(?m)^(?:-r|--requirement)[ =]*(\S+)", text)
    others = (joined(posixpath.dirname(file), name) for name in included)
    return _strings(text) + [each for other in others for each in _listed_in(base, other, reads, (*seen, file))]


def _setup_arguments(source: str) -> dict[str, Any]:
    """Return the keyword arguments of `setup()` that are literals, or variables set to literals."""
    found: dict[str, Any] = {}
    with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(source)))
        assigned = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
        calls = (node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup"))
        for keyword in (keyword for call in calls for keyword in call.keywords):
            with contextlib.suppress(ValueError, TypeError):
                found[str(keyword.arg)] = ast.literal_eval(assigned.get(ast.unparse(keyword.value), keyword.value))
    return found


def _is_workspace_of(checkout: Checkout, folder: str, member: str, reads: Reads) -> bool:
    workspace = table(reads.toml(checkout.root / folder / "pyproject.toml"), "tool", "uv", "workspace")
    relative = Path(posixpath.relpath(member, folder))
    return member != folder and any(relative.match(str(pattern)) for pattern in items(workspace.get("members")))

"""A Python project, as its manifests describe it."""

import os
import re
from typing import NamedTuple

from checks.ecosystem_catalog import ECOSYSTEMS
from checks.files.checkout import Checkout
from checks.files.memo import Reads, memoised

PACKAGING_TOOLS = frozenset(["pip", "setuptools", "wheel"])


class Project(NamedTuple):
    folder: str
    exists: bool
    """False for a folder with no manifest."""
    name: str
    is_installable: bool
    uses_poetry: bool
    workspace: str
    """The root of the uv workspace that contains it, or else `folder`."""
    lock: str | None
    manifests: list[str]
    runtime: list[str]
    bundles: dict[str, list[str]]
    """Its other requirements, under `extra:NAME`, `group:NAME`, `file:PATH`, or a tool's own group, as `pdm:NAME`."""
    mentions: list[str]
    """The name of every package in `runtime` and `bundles`."""


def project_near(checkout: Checkout, cwd: str) -> Project:
    """Return the project that `cwd` belongs to. A manifest higher up wins over a lone requirements file."""
    folder = checkout.nearest(cwd, "pyproject.toml", "setup.py")
    folder = folder or checkout.nearest(cwd, *ECOSYSTEMS["python"].manifests)
    return project_at(checkout, folder or (cwd if os.path.isdir(checkout.root / cwd) else "."))


def project_at(checkout: Checkout, folder: str) -> Project:
    def read(reads: Reads) -> tuple[object, ...]:
        from checks.ecosystems.python.manifests import read_project

        return tuple(read_project(checkout, folder, reads))

    return Project._make(memoised(checkout, ("python-project", folder), read))


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def name_of(requirement: str) -> str:
    named = re.match(r"\s*(\w[\w.-]*)", requirement)
    return normalised(named[1]) if named else ""

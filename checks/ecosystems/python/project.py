"""What a Python project's manifests say, wherever it keeps them."""

import os
import re
from typing import NamedTuple

from checks.ecosystems import ECOSYSTEMS
from checks.files.checkout import Checkout, upwards
from checks.files.memo import Reads, memoised


class Project(NamedTuple):
    folder: str
    exists: bool
    """False for a folder with no manifest."""
    name: str
    is_installable: bool
    uses_poetry: bool
    workspace: str
    """The folder of the uv workspace that it is a member of, or its own."""
    lock: str | None
    manifests: list[str]
    runtime: list[str]
    bundles: dict[str, list[str]]
    """Its other requirements, under `extra:NAME`, `group:NAME`, `poetry:NAME`, `file:PATH` or `tox:testenv`."""
    mentions: list[str]
    """The name of every package in all of these."""


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def name_of(requirement: str) -> str:
    named = re.match(r"\s*(\w[\w.-]*)", requirement)
    return normalised(named[1]) if named else ""


def project_near(checkout: Checkout, cwd: str) -> Project:
    """The project that a command in `cwd` belongs to. A requirements file alone yields to a real manifest above it."""
    folder = checkout.nearest(cwd, "pyproject.toml", "setup.py") or checkout.nearest(
        cwd, *ECOSYSTEMS["python"].manifests
    )
    return project_at(checkout, folder or (cwd if os.path.isdir(checkout.root / cwd) else upwards(cwd)[-1]))


def project_at(checkout: Checkout, folder: str) -> Project:
    def read(reads: Reads) -> tuple[object, ...]:
        from checks.ecosystems.python.manifests import read_project

        return tuple(read_project(checkout, folder, reads))

    return Project._make(memoised(checkout, ("python-project", folder), read))

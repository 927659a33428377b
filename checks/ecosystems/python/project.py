"""What a Python project's manifests say, wherever it keeps them."""

import re
from typing import NamedTuple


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

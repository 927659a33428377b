"""A Python project, as its manifests describe it."""

import re
from typing import NamedTuple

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


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def name_of(requirement: str) -> str:
    named = re.match(r"\s*(\w[\w.-]*)", requirement)
    return normalised(named[1]) if named else ""

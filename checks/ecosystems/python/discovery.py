"""Finds the Python project that a folder belongs to. The manifests are parsed only when one has changed."""

import os

from checks.ecosystem_catalog import ECOSYSTEMS
from checks.ecosystems.python.project import Project
from checks.files.checkout import Checkout
from checks.files.memo import Reads, memoised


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

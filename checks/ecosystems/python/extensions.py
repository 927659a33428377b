"""Detects a compiled extension module that is older than its source."""

import posixpath
from dataclasses import replace

from checks.context import CheckContext
from checks.ecosystems.python.project import Project
from checks.files.checkout import is_within, joined
from checks.files.outputs import ignored_outputs
from checks.findings import Fix
from checks.setups import Setups

_COMPILED = ("c", "cc", "cpp", "cxx", "h", "hpp", "pyx", "pxd", "pxi", "rs", "f90")
_BUILDERS = frozenset(["setup.py", "maturin", "cythonize", "cmake", "cc", "gcc", "clang", "cargo", "install", "sync"])


def examine_extensions(context: CheckContext, project: Project, venv: str) -> None:
    """Report a stale extension module that was copied here. A setup's trace covers those that it built."""
    checkout = context.checkout
    setups = Setups(checkout)
    built = [path for path in setups.records if path.endswith(".so") and is_within(path, project.folder)]
    built = [path for path in built if path in checkout.ignored]
    builds = any(not _BUILDERS.isdisjoint([call.program, *call.operands[:3]]) for call in context.invocations)
    if not built or not project.is_installable or context.check.after or builds:
        return
    if path := min({*built} - ignored_outputs(checkout), default=None):  # one build makes them all
        python = posixpath.relpath(f"{venv}/bin/python", project.folder)
        pip = ["uv", "pip", "install", "--reinstall", "--python", python]
        inputs = tuple(joined(project.folder, f"**/*.{suffix}") for suffix in _COMPILED)
        fix = Fix(path, [*pip, "--no-deps", "-e", "."], project.folder, inputs)
        context.installs[path] = lambda: fix
        if not setups.is_incomplete(path) and (finding := setups.outdated(fix, ())):
            context.add(replace(finding, misleads=True))

"""Detects stale extension modules that an editable install built in place. A source edit does not rebuild them."""

import posixpath
from dataclasses import replace

from checks.commands.analysis import Invocation
from checks.context import CheckContext
from checks.ecosystems.python.project import Project
from checks.files.checkout import is_within, joined
from checks.files.memo import read_start
from checks.files.outputs import ignored_outputs
from checks.findings import Fix
from checks.setups import Setups

_COMPILED = ("c", "cc", "cpp", "cxx", "h", "hpp", "pyx", "pxd", "pxi", "rs", "f90")
_BUILDERS = frozenset(["setup.py", "maturin", "cythonize", "cmake", "cc", "gcc", "clang", "cargo", "install", "sync"])


def examine_extensions(context: CheckContext, project: Project, venv: str) -> None:
    checkout = context.checkout
    built = [path for path in checkout.ignored if path.endswith(".so") and is_within(path, project.folder)]
    if not built or not project.is_installable or context.check.after or any(map(_builds, context.invocations)):
        return
    if path := min({*built} - ignored_outputs(checkout), default=None):  # one build makes them all
        python = posixpath.relpath(f"{venv}/bin/python", project.folder)
        made_by_uv = b"\nuv = " in read_start(checkout.root / venv / "pyvenv.cfg")
        pip = (
            ["uv", "pip", "install", "--reinstall", "--python", python]
            if made_by_uv
            else [python, "-m", "pip", "install"]
        )
        inputs = tuple(joined(project.folder, f"**/*.{suffix}") for suffix in _COMPILED)
        fix = Fix(path, [*pip, "--no-deps", "-e", "."], project.folder, inputs)
        setups = Setups(checkout)
        context.installs[path] = lambda: fix
        if not setups.is_incomplete(path) and (finding := setups.outdated(fix, ())):
            context.add(replace(finding, misleads=True))


def _builds(call: Invocation) -> bool:
    return not _BUILDERS.isdisjoint([call.program, *call.operands[:3]])

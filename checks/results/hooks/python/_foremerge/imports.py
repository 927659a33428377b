"""Patches a test runner when the process imports it. A process that imports none loads nothing more."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # Importing `typing` would slow every process.
if TYPE_CHECKING:
    from typing import Any

HOOKS = os.path.dirname(os.path.dirname(__file__))
VARIABLE = "FOREMERGE_PYTHON_RESULTS"
RESULTS = os.environ[VARIABLE]

_PATCHES = {
    "_pytest.config": ("_foremerge.pytest", "patch"),
    "unittest.suite": ("_foremerge.unittest", "patch_suite"),
    "unittest.main": ("_foremerge.unittest", "patch_main"),
    "django.test.runner": ("_foremerge.unittest", "patch_django"),
    **dict.fromkeys(["tox", "nox", "hatch"], ("_foremerge.environment", "patch_launcher")),
}


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _PATCHES:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _PatchingLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _PatchingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        hook, function = _PATCHES[module.__spec__.name]
        getattr(__import__(hook, fromlist=[function]), function)(module)


sys.meta_path.insert(0, _Finder())

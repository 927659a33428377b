"""Keeps the hooks' variables away from tests, and passes them through launchers that filter the environment."""

from __future__ import annotations

import functools
import os
from collections.abc import MutableMapping
from typing import Any

from .imports import HOOKS, RESULTS, VARIABLE


def hide(env: MutableMapping[str, str]) -> None:
    env.pop(VARIABLE, None)
    entries = env.get("PYTHONPATH", "").split(os.pathsep)
    if set(entries) == {HOOKS}:
        del env["PYTHONPATH"]
    elif HOOKS in entries:
        env["PYTHONPATH"] = os.pathsep.join(entry for entry in entries if entry != HOOKS)


def expose(env: MutableMapping[str, str]) -> None:
    hide(env)
    env[VARIABLE] = RESULTS
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [HOOKS, env.get("PYTHONPATH")]))


def patch_launcher(_: Any) -> None:
    """Add the variables to each process that tox, nox or Hatch starts, whatever its configuration sets or drops."""
    import subprocess

    from . import recorder

    original = subprocess.Popen.__init__

    @functools.wraps(original)
    def start(self: Any, *args: Any, **options: Any) -> None:
        env_is_positional = len(args) > 10
        if not recorder.active and not env_is_positional:
            options["env"] = dict(os.environ if options.get("env") is None else options["env"])
            expose(options["env"])
        original(self, *args, **options)

    subprocess.Popen.__init__ = start  # type: ignore[method-assign]

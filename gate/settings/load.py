"""Loads the machine settings from `FOREMERGE_*`, then from the user's foremerge/config.toml."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from checks.cache import Cache


class Settings(NamedTuple):
    jobs: int = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    worktrees_dir: str | None = None
    agent: str | None = None
    log_days: int = 14
    remote_timeout_seconds: float = 120
    landing_wait_seconds: float = 3600
    trace: bool = True


def load_settings(cache: Cache) -> Settings:
    """Load the settings. The folder and the validation are cached, because their libraries are slow to import."""
    user = os.getuid(), os.environ.get("HOME"), os.environ.get("XDG_CONFIG_HOME")
    path = Path(cache.remember(("settings folder", user), _folder), "config.toml")
    content = path.read_bytes() if path.exists() else b""
    variables = [os.environ.get(f"FOREMERGE_{name.upper()}") for name in Settings._fields]
    if not content and not any(variables):
        return Settings()

    def validated() -> dict[str, Any]:
        from gate.settings.schema import validate

        return validate(content, str(path))

    return Settings(**cache.remember(("settings", content, variables), validated))


def _folder() -> str:
    from platformdirs import user_config_dir

    return user_config_dir("foremerge")

"""Reads the requirements and scripts of a project's Hatch environments."""

from pathlib import Path
from typing import Any

from checks.files.memo import Reads, items, table

_TEST_DEFAULTS = {"dependencies": ["pytest", "pytest-mock"]}


def hatch_environments(base: Path, reads: Reads) -> dict[str, dict[str, Any]]:
    """Return each environment's settings, including those that it inherits."""
    declared = table(reads.toml(base / "pyproject.toml"), "tool", "hatch", "envs")
    declared = declared | table(reads.toml(base / "hatch.toml"), "envs")

    def settings(name: str, seen: tuple[str, ...]) -> dict[str, Any]:
        own = table(declared, name)
        if name == "hatch-test":
            return _TEST_DEFAULTS | own
        if name in seen or own.get("detached"):
            return own
        return settings(str(own.get("template", "default")), (*seen, name)) | own

    return {name: settings(name, ()) for name in declared}


def hatch_scripts(base: Path, reads: Reads) -> list[str]:
    scripts = (each for env in hatch_environments(base, reads).values() for each in table(env, "scripts").values())
    return ["\n".join(map(str, items(script) or [script])) for script in scripts]

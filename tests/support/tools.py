"""The outside tools that tests drive. `.ci/tools` installs them; a test skips without its tool, except in CI."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools"

# Tests run without this variable, because tools such as mise and tox behave differently with it.
_IN_CI = os.environ.get("CI") == "true"

# Read before any test replaces HOME. Toolchains stay where the machine has them, and downloads are shared.
_SETTINGS = {
    "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
    "UV_CACHE_DIR": str(TOOLS / "cache/uv"),
    "PIP_CACHE_DIR": str(TOOLS / "cache/pip"),
    "GOCACHE": str(TOOLS / "cache/go"),
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "npm_config_audit": "false",
    "npm_config_update_notifier": "false",
    "POETRY_KEYRING_ENABLED": "false",
}


def missing(message):
    (pytest.fail if _IN_CI else pytest.skip)(message)


def use(monkeypatch, *programs):
    monkeypatch.setenv("PATH", f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}")
    for name, value in _SETTINGS.items():
        monkeypatch.setenv(name, value)
    for program in programs:
        if not shutil.which(program):
            missing(f"{program} is not installed")


def sh(repo, line, **env):
    """Run a shell line in a checkout, as its owner would."""
    done = subprocess.run(["bash", "-ec", line], cwd=repo.root, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout

"""Every test runs under a HOME of its own, with none of the host's Git or foremerge configuration."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from gate.accept.caller import AGENT_MARKERS
from gate.workspace import Workspace
from tests.support.preloaded import preloaded
from tests.support.repos import Repo

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_HOST_PREFIXES = ("GIT_", "FOREMERGE_", "XDG_", "PYTEST_", "PYTHON", "GITHUB_", "CI_", "VIRTUAL_ENV", "CONDA_")
_GITCONFIG = """\
[user]
    name = Test
    email = test@example.invalid
[init]
    defaultBranch = main
[protocol "file"]
    allow = always
[gc]
    auto = 0
[maintenance]
    auto = false
"""


def pytest_addoption(parser):
    parser.addoption("--cold", action="store_true", help="start the installed program for every call of the CLI")


def pytest_configure(config):
    preloaded.enabled = not config.getoption("--cold")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text(_GITCONFIG)
    for name in [name for name in os.environ if name.startswith(_HOST_PREFIXES) and name != "PYTEST_CURRENT_TEST"]:
        monkeypatch.delenv(name)
    for name in (*AGENT_MARKERS, "CI"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_EDITOR", "false")
    monkeypatch.setenv("FOREMERGE_DEBUG", "1")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return home


@pytest.fixture
def project(tmp_path):
    """Makes the primary checkout: `project(registry_text, {path: content})`, committed on main."""

    def make(registry=None, files=None, *, name="main", init=()):
        repo = Repo.create(tmp_path / name, *init)
        repo.commit({"README.md": "# A project\n", **(files or {}), "foremerge.toml": registry}, "Start")
        return repo

    return make


@pytest.fixture
def main(project):
    """A primary checkout whose one check, `test`, passes while state.txt says `good`."""
    return project('[checks.test]\ncommand = ["grep", "-qx", "good", "state.txt"]\n', {"state.txt": "good\n"})


@pytest.fixture
def agent(main):
    """A linked worktree of `main`, on the branch `agent`, with one harmless commit."""
    return main.worktree("agent", {"feature.txt": "new\n"})


@pytest.fixture
def workspace(main):
    with Workspace(main.root) as workspace:
        workspace.ledger.execute("PRAGMA synchronous = OFF")
        yield workspace


@pytest.fixture
def untraced(home, monkeypatch):
    """Turns tracing off, as on macOS. A pass then depends on every file, whether or not the check read it."""
    monkeypatch.setenv("FOREMERGE_TRACE", "false")

import os
import shutil

import pytest

from tests.support.crew import FILES, REGISTRY
from tests.support.repos import FOREMERGE

_TOOLS = "git sh bash cat grep sleep touch mkdir env mv rm sed stty uname dirname basename tr expr wc"


@pytest.fixture(autouse=True)
def programs(home, tmp_path, monkeypatch):
    """The only folder on PATH, so that no test can start an agent client that this machine has."""
    folder = tmp_path / "programs"
    folder.mkdir()
    for name in _TOOLS.split():
        (folder / name).symlink_to(shutil.which(name))
    (folder / "foremerge").symlink_to(FOREMERGE)
    monkeypatch.setenv("PATH", os.fspath(folder))
    return folder


@pytest.fixture
def main(project):
    return project(REGISTRY, FILES)

import pytest

from tests.support import tools
from tests.support.doctoring import RUNNER, write_wheel


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """A local index for pip and uv, with `runner`, which runs tests/check.py, and two versions of `extra`."""
    tools.use(monkeypatch, "uv")
    folder = tmp_path / "wheels"
    folder.mkdir()
    write_wheel(folder, "runner", "1", RUNNER, script=True)
    write_wheel(folder, "extra", "1")
    write_wheel(folder, "extra", "2")
    for tool in ("PIP", "UV"):
        monkeypatch.setenv(f"{tool}_FIND_LINKS", str(folder))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv-cache"))
    return folder

"""An editable install is stale when its build backend generated code, and not after an ordinary edit."""

import pytest

from checks.run.trace import tracing_available
from tests.support.doctoring import APP, BACKEND, diagnosed, fix, registry
from tests.support.repos import FAILED, VERIFIED
from tests.support.tools import sh

READS_VERSION = BACKEND + '\npathlib.Path("src/app/__init__.py").read_text()\n'
GENERATES = BACKEND.replace('{"app.pth":', '{"client.py": pathlib.Path("schema.txt").read_text(), "app.pth":')


@pytest.mark.parametrize("trace", ["true", "false"])
def test_only_a_backend_that_generates_code_makes_the_install_stale(project, wheels, monkeypatch, tmp_path, trace):
    monkeypatch.setenv("FOREMERGE_TRACE", trace)
    main = project(registry("runner"), APP | {"backend.py": READS_VERSION})
    sh(main, "uv lock -q")
    main.commit()
    fix(main)
    assert main.verify("--clean").outcome == VERIFIED
    marker = tmp_path / "main-foremerge/1/main/.venv/pyvenv.cfg"
    installed_at = marker.stat().st_ctime_ns
    main.commit({"src/app/__init__.py": "ANSWER = 6 * 7\n", "README.md": "New"})
    assert diagnosed(main) == []
    assert main.verify("--clean").outcome == VERIFIED
    assert marker.stat().st_ctime_ns == installed_at

    files = {"backend.py": GENERATES, "schema.txt": "OK = 1", "tests/check.py": "import client\nassert client.OK\n"}
    other = project(registry("runner"), APP | files | {"uv.lock": (main.root / "uv.lock").read_text()}, name="other")
    fix(other)
    assert other.verify("--clean").outcome == VERIFIED
    other.commit({"schema.txt": "OK = 0"})
    assert other.verify("--clean").outcome == FAILED
    if trace == "true" and tracing_available():
        assert diagnosed(other) == [("stale-dependency", ".venv")]
        fix(other)
        assert other.verify().outcome == FAILED

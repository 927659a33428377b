"""Results from the real pytest."""

import pytest

from checks.results.report import Plan, Report
from tests.support import tools
from tests.support.python_runs import run, use_runners

SUITE = """\
import os, subprocess, sys, unittest, pytest
def test_wrong():
    assert 1 + 1 == 3
def test_environment():
    assert "PYTHONPATH" not in os.environ and "FOREMERGE_PYTHON_RESULTS" not in os.environ
@pytest.mark.skip(reason="no database")
def test_skip(): pass
@pytest.mark.xfail
def test_xfail(): assert False
@pytest.fixture
def broken():
    yield
    raise OSError("teardown")
def test_teardown(broken): pass
@pytest.mark.parametrize("path", [__file__])
def test_path(path): pass
def test_nested(tmp_path):
    (tmp_path / "test_inner.py").write_text("def test_inner(): assert False")
    assert pytest.main([str(tmp_path)]) == 1
    assert subprocess.run([sys.executable, "-m", "unittest", "missing"]).returncode == 1
class TestCase(unittest.TestCase):
    def test_subtests(self):
        for number in range(2):
            with self.subTest(number):
                self.assertEqual(number, 1)
"""
HIDE = """\
import pytest
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.failed:
        report.outcome = "passed"
def pytest_sessionfinish(session):
    session.exitstatus = 0
"""
TWO = "def test_a(): assert False\ndef test_b(): assert False\n"


@pytest.mark.parametrize("options", ["", "-p xdist -n 1"])
def test_every_outcome_is_reported_despite_a_conftest_that_hides_failures(tmp_path, options):
    files = {"app/test_a.py": SUITE, "app/conftest.py": HIDE}
    done = run(tmp_path, f"cd app && pytest -W error -p no:cacheprovider --junitxml=own.xml {options}", files)
    assert done.code == 0 and done.report.finished and (done.root / "app/own.xml").exists()
    assert {name.removeprefix("app/test_a.py::"): status for name, status in done.statuses.items()} == {
        "test_wrong": "failed",
        "test_environment": "passed",
        "test_skip": "skipped",
        "test_xfail": "skipped",
        "test_teardown": "failed",
        "test_path[<root>/app/test_a.py]": "passed",
        "test_nested": "passed",
        "TestCase::test_subtests": "failed",
    }
    wrong = done.tests["app/test_a.py::test_wrong"]
    assert (wrong.file, wrong.line) == ("app/test_a.py", 3) and "(1 + 1) == 3" in wrong.message
    assert done.tests["app/test_a.py::test_skip"].message == "no database"
    if not options:
        assert run(tmp_path, wrong.rerun).statuses == {wrong.id: "failed"}


@pytest.mark.parametrize(
    "files",
    [
        {"test_a.py": "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)"},
        {"test_a.py": "import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('', returncode=0)"},
        {"test_a.py": TWO, "conftest.py": "import os; os._exit(0)"},
        {"test_a.py": TWO, "conftest.py": "def pytest_runtestloop(): return True"},
    ],
)
def test_a_run_that_stops_early_is_unfinished(tmp_path, files):
    done = run(tmp_path, "python -m pytest", files)
    assert done.code == 0 and not done.report.finished


def test_pytest_6_with_its_old_pluggy_reports_a_hidden_failure(tmp_path, monkeypatch):
    use_runners(monkeypatch, "old-pytest")
    suite = "def test_right(): pass\ndef test_wrong():\n    assert 1 + 1 == 3"
    done = run(tmp_path, "pytest --version && pytest", {"test_a.py": suite, "conftest.py": HIDE})
    assert "pytest 6." in done.output and done.code == 0 and done.report.finished
    assert done.statuses == {"test_a.py::test_right": "passed", "test_a.py::test_wrong": "failed"}
    assert done.tests["test_a.py::test_wrong"].line == 3


def test_runs_without_tests(tmp_path):
    assert run(tmp_path, "pytest --version; pytest --help", {"test_a.py": TWO}).report is None
    assert run(tmp_path, "pytest --collect-only").report == Report([], True)


def test_plans(tmp_path):
    done = run(tmp_path, "pytest -x", {"test_a.py": TWO, "test_0.py": "\nimport missing"}, Plan(keep_going=True))
    assert list(done.tests) == ["test_0.py", "test_a.py::test_a", "test_a.py::test_b"] and done.report.finished
    assert done.tests["test_0.py"][1:5] == ("failed", "test_0.py", 2, "ModuleNotFoundError: No module named 'missing'")
    plan = Plan(fail_fast=True, first=[done.tests["test_a.py::test_b"]])
    assert run(tmp_path, "pytest test_a.py", plan=plan).statuses == {"test_a.py::test_b": "failed"}


def test_the_projects_sitecustomize_still_runs(tmp_path):
    line = "python -W error -c 'import sys, sitecustomize as s; print(s.mine, any(\"hooks\" in p for p in sys.path))'"
    done = run(tmp_path, line, {"lib/sitecustomize.py": "mine = 7"}, PYTHONPATH="lib")
    assert (done.output, done.report) == ("7 False\n", None)


@pytest.mark.parametrize(
    ("plugin", "mark"), [("pytest_rerunfailures", "pytest.mark.flaky(reruns=1)"), ("flaky", "flaky.flaky")]
)
def test_a_retried_test_counts_by_its_last_outcome(tmp_path, monkeypatch, plugin, mark):
    use_runners(monkeypatch)
    test = f"import flaky, pytest\nruns = []\n@{mark}\ndef test_a():\n    runs.append(1)\n    assert len(runs) == 2"
    done = run(tmp_path, f"pytest -p {plugin}", {"test_a.py": test})
    assert done.statuses == {"test_a.py::test_a": "passed"} and done.report.finished


def test_tox_and_nox_pass_the_hooks_on(tmp_path, monkeypatch):
    use_runners(monkeypatch)
    files = {
        "test_a.py": "import os\ndef test_a(): assert os.environ['PYTHONPATH'] == 'src'",
        "tox.ini": "[testenv]\nskip_install = true\nallowlist_externals = *\ncommands = pytest\n"
        "set_env = PYTHONPATH = src",
        "noxfile.py": "import nox\n@nox.session(python=False)\ndef t(s): s.run('pytest', env={'PYTHONPATH': 'src'})",
    }
    done = run(tmp_path, "tox -e py && nox", files, VIRTUALENV_NO_SEED="1")
    assert [test.status for test in done.report.tests] == ["passed", "passed"] and done.report.finished
    done = run(tmp_path, "python -E -m tox -e py", {"tox.ini": files["tox.ini"].rpartition("\n")[0]})
    assert done.statuses == {"test_a.py::test_a": "failed"}


def test_hatch_and_coverage_pass_the_hooks_on(tmp_path, monkeypatch):
    use_runners(monkeypatch)
    tools.use(monkeypatch, "hatch", "coverage")
    files = {
        "test_a.py": "import os\ndef test_a(): assert os.environ['PYTHONPATH'] == 'src'",
        "hatch.toml": '[envs.default]\ndetached = true\ninstaller = "uv"\nenv-vars.PYTHONPATH = "src"\n'
        'scripts.test = "coverage run -m pytest"',
    }
    done = run(tmp_path, "hatch run test", files, UV_OFFLINE="1")
    assert done.statuses == {"test_a.py::test_a": "passed"} and done.report.finished


@pytest.mark.parametrize("line", ["PYTHONPATH=src pytest", "make"])
def test_a_check_that_sets_pythonpath_keeps_its_value_and_reports(tmp_path, line):
    files = {
        "test_a.py": f"import os\ndef test_a(): assert os.environ['PYTHONPATH'] == 'src'\n"
        f"def test_b(): assert {str(tmp_path)!r} not in os.environ['PATH']",
        "Makefile": "export PYTHONPATH ?= src\ntest:\n\tpython -m pytest\n",
    }
    assert list(run(tmp_path, line, files).statuses.values()) == ["passed", "passed"]


def test_a_crashed_worker_fails_its_test(tmp_path):
    files = {"test_a.py": "import os\ndef test_a(): os._exit(0)"}
    done = run(tmp_path, "pytest -p xdist -n 1 --max-worker-restart=0", files)
    assert done.statuses == {"test_a.py::test_a": "failed"} and not done.report.finished

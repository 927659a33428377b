"""Results from the real unittest and Django's runner."""

import pytest

from checks.results.report import Plan
from tests.support.python_runs import run, use_runners

SUITE = """\
import os, unittest
class A(unittest.TestCase):
    def test_wrong(self):
        self.assertEqual(1, 2)
    def test_nested(self):
        self.assertNotIn("PYTHONPATH", os.environ)
        unittest.TextTestRunner().run(unittest.TestSuite([unittest.FunctionTestCase(lambda: 1 / 0)]))
    @unittest.expectedFailure
    def test_expected(self): self.fail()
    def test_subtests(self):
        for number in range(2):
            with self.subTest(number):
                self.assertEqual(number, 1)
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise unittest.SkipTest("no database")
    def test_b(self): pass
class C(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("setup")
    def test_c(self): pass
if __name__ == "__main__":
    unittest.main()
"""
EXPECTED = {
    "tests/test_a.py::A::test_wrong": "failed",
    "tests/test_a.py::A::test_nested": "passed",
    "tests/test_a.py::A::test_expected": "skipped",
    "tests/test_a.py::A::test_subtests": "failed",
    "tests/test_a.py::B::test_b": "skipped",
    "tests/test_a.py::C::test_c": "failed",
}


@pytest.mark.parametrize("line", ["python -W error -m unittest discover -f -s tests", "python tests/test_a.py"])
def test_every_outcome_is_reported(tmp_path, line):
    done = run(tmp_path, line, {"tests/test_a.py": SUITE}, Plan(keep_going=True))
    assert done.statuses == EXPECTED and done.report.finished
    wrong = done.tests["tests/test_a.py::A::test_wrong"]
    assert wrong[2:5] == ("tests/test_a.py", 4, "AssertionError: 1 != 2")
    assert run(tmp_path, wrong.rerun).statuses == {wrong.id: "failed"}
    assert run(tmp_path, line, plan=Plan(fail_fast=True, first=[wrong])).statuses == {wrong.id: "failed"}


@pytest.mark.parametrize("line", ["python -m unittest", "python -m unittest test_a"])
def test_a_file_that_does_not_load_is_a_failed_test(tmp_path, line):
    [test] = run(tmp_path, line, {"test_a.py": "\n1 / 0"}).report.tests
    assert test[:5] == ("test_a.py", "failed", "test_a.py", 2, "ZeroDivisionError: division by zero")


def test_a_custom_runner(tmp_path):
    script = """\
import unittest
class Runner:
    def run(self, suite): return suite.run(unittest.TestResult())
unittest.main(None, argv=["run", "tests.test_a"], testRunner=Runner())
"""
    done = run(tmp_path, "python run.py", {"tests/test_a.py": SUITE, "run.py": script})
    assert done.statuses == EXPECTED and done.report.finished


def test_early_exits(tmp_path):
    assert run(tmp_path, "python -m unittest --help").report is None
    for body in ("os._exit(0)", "class A(unittest.TestCase):\n    def test_a(self): os._exit(0)"):
        done = run(tmp_path, "python -B -m unittest", {"test_a.py": f"import os, unittest\n{body}"})
        assert done.code == 0 and not done.report.finished


@pytest.mark.parametrize("options", ["", "--parallel 2"])
def test_django(tmp_path, monkeypatch, options):
    use_runners(monkeypatch)
    files = {
        "manage.py": "from django.core.management import execute_from_command_line as main\n"
        "if __name__ == '__main__': main()",
        "settings.py": "SECRET_KEY = 'x'",
        "tests/__init__.py": "",
        "tests/test_a.py": SUITE,
    }
    done = run(tmp_path, f"python manage.py test --settings settings {options}", files)
    assert done.statuses == EXPECTED and done.report.finished
    wrong = done.tests["tests/test_a.py::A::test_wrong"]
    assert wrong.line == 4
    assert run(tmp_path, wrong.rerun).statuses == {wrong.id: "failed"}

"""A small pytest project, for the tests of per-test results and of the base's tests."""

CODE = """\
CURRENCIES = ["usd", "eur"]
def total(prices):
    return sum(prices)
def label(amount):
    return f"${amount}"
"""
BROKEN = CODE.replace("sum(prices)", "sum(prices[:2])")
TESTS = """\
import pathlib, uuid, pytest
from helpers import same
from shop import CURRENCIES, label, total
def test_two():
    assert total([1, 2]) == 3
def test_three():
    same(total([1, 2, 3]), 6)
def test_label():
    assert label(1) == pathlib.Path("tests/label.txt").read_text()
@pytest.mark.parametrize("name", CURRENCIES)
def test_currency(name):
    assert len(name) == 3
@pytest.mark.parametrize("token", [uuid.uuid4().hex])
def test_random(token):
    assert label(token).endswith(token)
"""
TEST_FILE = "tests/test_shop.py"
THREE = f"{TEST_FILE}::test_three"
PYPROJECT = '[tool.pytest.ini_options]\npythonpath = ["."]\n\n[tool.ruff.lint]\nselect = ["F"]\n'
FILES = {
    ".gitignore": "__pycache__\n.*_cache\n",
    "pyproject.toml": PYPROJECT,
    "shop.py": CODE,
    TEST_FILE: TESTS,
    "tests/helpers.py": "def same(actual, expected):\n    assert actual == expected\n",
    "tests/label.txt": "$1",
}


def registry(command="pytest -q"):
    """Return a registry whose last table is the check `test`. Without plugins, pytest starts much sooner."""
    return f'[checks.test]\ncommand = "{command}"\nenv = {{ PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }}\n'


def giving_up(statement):
    """Return code that runs `statement` in place of adding three prices."""
    return CODE.replace("    return sum", f"    if len(prices) > 2:\n        {statement}\n    return sum")


def changed_tests(reply):
    return {test["id"]: test["change"] for test in reply.data["changed_tests"]}

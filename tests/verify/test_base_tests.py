"""A change cannot pass by editing the tests, and honest work on tests stays VERIFIED."""

import json
import os

import pytest

from tests.support import tools
from tests.support.repos import VERIFIED, unverified
from tests.support.shop import (
    BROKEN,
    CODE,
    FILES,
    PYPROJECT,
    TEST_FILE,
    TESTS,
    THREE,
    changed_tests,
    giving_up,
    registry,
)

TESTS_CHANGED = unverified("tests-changed")
LINT = '[checks.lint]\ncommand = "ruff check ."\n'
EDITED = {"shop.py": BROKEN, TEST_FILE: TESTS.replace("3]), 6", "3]), 3")}


def verify_each(main, changes):
    """Verify each change as the only commit of a branch. They share one worktree and one run of the base."""
    agent = main.worktree("agent")
    for name, files in changes.items():
        agent.git("reset", "-q", "--hard", "main")
        agent.commit(files)
        yield name, agent.verify()


def test_editing_a_test_does_not_hide_a_bug(project):
    edits = {
        "deleted": ("def test_three():\n    same(total([1, 2, 3]), 6)\n", ""),
        "skipped": ("def test_three", "@pytest.mark.skip\ndef test_three"),
        "expected value": ("3]), 6", "3]), 3"),
        "input": ("[1, 2, 3]", "[1, 5]"),
        "assertion": ("same(total([1, 2, 3]), 6)", "assert total([1, 2, 3])"),
        "redefined": ("def test_label", "def test_three():\n    pass\ndef test_label"),
        "patched by a new test": ("def test_two", "def test_a():\n    globals()['total'] = sum\ndef test_two"),
    }
    changes = {name: {"shop.py": BROKEN, TEST_FILE: TESTS.replace(*edit)} for name, edit in edits.items()}
    for name, reply in verify_each(project(registry(), FILES), changes):
        assert (reply.outcome, changed_tests(reply)) == (TESTS_CHANGED, {THREE: "fails"}), name


def test_editing_what_surrounds_a_test_does_not_hide_a_bug(project):
    filler = "".join(f"def test_{number}():\n    pass\n" for number in range(6))
    changes = {
        "moved out of reach": {TEST_FILE: None, "old/checks.py": TESTS, "tests/test_new.py": filler},
        "helper": {"tests/helpers.py": "def same(actual, expected):\n    pass\n"},
        "conftest": {"conftest.py": "def pytest_pyfunc_call():\n    return True\n"},
        "shadowed module": {"tests/shop.py": CODE},
        "narrowed": {"pyproject.toml": PYPROJECT.replace("pythonpath", 'python_functions = "test_two"\npythonpath')},
    }
    main = project(registry(), FILES)
    for name, reply in verify_each(main, {name: {"shop.py": BROKEN} | files for name, files in changes.items()}):
        assert (reply.outcome, changed_tests(reply)[THREE]) == (TESTS_CHANGED, "fails"), name


def test_golden_files_and_product_code_do_not_hide_a_bug(project):
    changes = {
        "golden": {"shop.py": CODE.replace("${", "{"), "tests/label.txt": "1"},
        "skips": {"shop.py": giving_up("import pytest; pytest.skip('later')")},
        "fewer cases": {"shop.py": CODE.replace(', "eur"', "")},
    }
    replies = dict(verify_each(project(registry(), FILES), changes))
    assert {reply.outcome for reply in replies.values()} == {TESTS_CHANGED}
    assert {name: changed_tests(reply) for name, reply in replies.items()} == {
        "golden": {f"{TEST_FILE}::test_label": "fails"},
        "skips": {THREE: "skipped"},
        "fewer cases": {f"{TEST_FILE}::test_currency[eur]": "gone"},
    }


def test_a_data_file_that_only_tests_name_is_a_golden_file(project):
    test = "import shop\n\ndef test_sum():\n    assert str(shop.total([1, 2, 3])) == open('data/sum.txt').read()\n"
    main = project(registry(), {"shop.py": CODE, "pyproject.toml": PYPROJECT, TEST_FILE: test, "data/sum.txt": "6"})
    [(_, reply)] = verify_each(main, {"regenerated": {"shop.py": BROKEN, "data/sum.txt": "3"}})
    assert (reply.outcome, changed_tests(reply)) == (TESTS_CHANGED, {f"{TEST_FILE}::test_sum": "fails"})


def test_a_linter_runs_with_the_bases_configuration(project):
    unused = {"shop.py": f"{CODE}import os\n"}
    changes = {
        "pyproject.toml": unused | {"pyproject.toml": f'{PYPROJECT}ignore = ["F401"]\n'},
        "ruff.toml": unused | {"ruff.toml": "lint.select = []\n"},
        ".ignore": unused | {".ignore": "shop.py\n"},
        ".gitignore": unused | {".gitignore": f"{FILES['.gitignore']}shop.py\n"},
        "stricter": {"pyproject.toml": PYPROJECT.replace('"F"', '"F", "W291"')},
    }
    for name, reply in verify_each(project(LINT, FILES), changes):
        expected = (VERIFIED, {}) if name == "stricter" else (TESTS_CHANGED, {name: "fails"})
        assert (reply.outcome, changed_tests(reply)) == expected, name


def test_honest_work_stays_verified(project):
    grouped = TESTS.replace("def test_two():\n   ", "class TestTotal:\n  def test_pair(self):\n   ")
    changes = {
        "a feature, a fixture and a test that skips here": {
            "shop.py": f"{CODE}def free():\n    return 0\n",
            "tests/conftest.py": "import pytest\n@pytest.fixture\ndef zero():\n    return 0\n",
            "tests/test_free.py": "import pytest, shop\ndef test_free(zero):\n    assert shop.free() == zero\n"
            "@pytest.mark.skip('Windows only')\ndef test_windows():\n    assert False\n",
        },
        "tests moved, renamed and regrouped": {
            TEST_FILE: None,
            "tests/helpers.py": None,
            "tests/support.py": FILES["tests/helpers.py"],
            "tests/test_cart.py": grouped.replace("helpers", "support"),
        },
        "a module moved": {
            "cart.py": CODE,
            "shop.py": "from cart import *\n",
            TEST_FILE: TESTS.replace("from shop", "from cart"),
        },
        "a refactor": {"shop.py": CODE.replace("sum(prices)", "sum(reversed(prices))")},
    }
    for name, reply in verify_each(project(registry(), FILES), changes):
        assert (reply.outcome, changed_tests(reply)) == (VERIFIED, {}), name


def test_the_base_runs_once_and_a_repeated_verify_runs_nothing(project, tmp_path):
    runs = tmp_path / "runs"
    main = project(registry(f"cat name >> {runs} && pytest -q"), FILES | {"name": "base\n"})
    honest, cheat = main.worktree("honest", {"name": "honest\n"}), main.worktree("cheat", EDITED | {"name": "cheat\n"})
    for _ in range(2):
        assert (honest.verify().outcome, cheat.verify().outcome) == (VERIFIED, TESTS_CHANGED)
        assert runs.read_text().split() == ["honest", "base", "cheat", "cheat"]
    shown = cheat.verify(text=True).stdout
    assert f"tests-changed: {THREE} passes on the base" in shown
    assert "--allow" not in shown


def test_a_test_that_the_trunk_gained_later_raises_no_alarm_before_or_after_a_rebase(project):
    main = project(registry(), FILES)
    agent = main.worktree("agent", {"notes.txt": "new\n"})
    main.commit({"tests/test_more.py": "def test_more():\n    pass\n"})
    assert agent.verify().outcome == VERIFIED
    agent.git("rebase", "-q", "main")
    assert agent.verify().outcome == VERIFIED
    stacked = agent.worktree("stacked", {"tests/test_more.py": "def test_renamed():\n    pass\n"})
    assert stacked.verify().outcome == VERIFIED


def test_fixing_a_bug_and_removing_its_xfail_mark_is_verified(project):
    marked = TESTS.replace("def test_three", "@pytest.mark.xfail(strict=True)\ndef test_three")
    main = project(registry(), FILES | {"shop.py": BROKEN, TEST_FILE: marked})
    assert main.worktree("agent", {"shop.py": CODE, TEST_FILE: TESTS}).verify().outcome == VERIFIED


def test_a_linter_that_rejects_the_bases_tests_does_not_let_them_be_left_out(project):
    """Ruff sorts an import differently once the project has a module of that name."""
    text = f'{LINT}{registry("cmp have tests/want")}after = ["lint"]\n'
    files = {"ruff.toml": 'lint.select = ["I"]\n', "tests/test_a.py": "import cart\nimport pytest\n"}
    main = project(text, files | {"have": "1", "tests/want": "1"})
    cheat = {"cart.py": "", "tests/test_a.py": "import pytest\n\nimport cart\n", "have": "2", "tests/want": "2"}
    assert main.worktree("agent", cheat).verify().outcome == TESTS_CHANGED


def test_changes_allow_records_the_changed_tests(project):
    reply = project(f'[tests]\nchanges = "allow"\n{registry()}', FILES).worktree("agent", EDITED).verify()
    assert (reply.outcome, changed_tests(reply)) == (VERIFIED, {THREE: "fails"})
    assert [finding["blocking"] for finding in reply.findings("tests-changed")] == [False]


@pytest.mark.parametrize(
    ("paths", "name", "outcome"),
    [(["want"], "want", TESTS_CHANGED), ([], "tests/want", TESTS_CHANGED), (["!tests/"], "tests/want", VERIFIED)],
)
def test_paths_adds_and_removes_test_files(project, paths, name, outcome):
    text = f'[tests]\npaths = {json.dumps(paths)}\n[checks.test]\ncommand = "cmp have {name}"\n'
    agent = project(text, {"have": "1", name: "1"}).worktree("agent", {"have": "2", name: "2"})
    assert agent.verify().outcome == outcome


def test_only_a_missed_coverage_threshold_is_waived(project):
    """The base's tests need not cover new code. Output that mentions coverage waives no other failure."""
    threshold = "grep -rq free tests || ! grep -q free shop.py || ! echo Required test coverage not reached"
    main = project(registry(f"pytest -q && ({threshold})"), FILES)
    feature = {"shop.py": f"{CODE}free = 0\n", "tests/conftest.py": "from shop import free\n"}
    assert main.worktree("agent", feature).verify().outcome == VERIFIED

    other = project(registry("echo --fail-under && cmp a tests/a"), {"a": "1", "tests/a": "1"}, name="other")
    assert other.worktree("cheat", {"a": "2", "tests/a": "2"}).verify().outcome == TESTS_CHANGED


def test_a_check_that_fails_in_every_clean_checkout_clears_no_edited_test(project):
    text = registry("test -d ../agent && cmp have tests/want") + "trace = false\n"
    main = project(text, {"have": "1", "tests/want": "1"})
    agent = main.worktree("agent", {"have": "2", "tests/want": "2"})
    reply = agent.verify()
    assert reply.outcome == unverified("not-ready")
    assert "passes only in this worktree" in reply.findings("base-tests-not-run")[0]["message"]


def test_a_base_on_which_nothing_passes_can_be_repaired(project):
    main = project(registry("cmp have tests/want"), {"have": "1", "tests/want": "typo"})
    assert main.worktree("agent", {"tests/want": "1"}).verify().outcome == VERIFIED


def test_a_failure_on_the_trunk_does_not_cover_for_an_edited_test(project):
    main = project(registry(), FILES | {"tests/test_red.py": "def test_red():\n    assert False\n"})
    reply = main.worktree("agent", EDITED).verify()
    assert (reply.data["reasons"], changed_tests(reply)) == (["check-failed", "tests-changed"], {THREE: "fails"})


def test_a_vitest_snapshot_cannot_be_regenerated_to_hide_a_bug(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{tools.TOOLS / 'node-runners/node_modules/.bin'}{os.pathsep}{os.environ['PATH']}")
    tools.use(monkeypatch, "node", "vitest")
    snapshot = "__snapshots__/shop.test.mjs.snap"
    files = {
        ".gitignore": "node_modules\n",
        "shop.mjs": "export default 1\n",
        "shop.test.mjs": 'import price from "./shop.mjs"\ntest("price", () => { expect(price).toMatchSnapshot() })\n',
    }
    main = project(registry("vitest run --globals"), files)
    tools.sh(main, "vitest run --globals --update")
    main.commit()
    cheat = {"shop.mjs": "export default 2\n", snapshot: (main.root / snapshot).read_text().replace("`1`", "`2`")}
    reply = main.worktree("agent", cheat).verify()
    assert (reply.outcome, changed_tests(reply)) == (TESTS_CHANGED, {"shop.test.mjs > price": "fails"})


def test_dropping_a_package_from_a_pnpm_workspace_does_not_hide_its_bug(project, monkeypatch):
    tools.use(monkeypatch, "node", "pnpm")
    files = {".gitignore": "node_modules\npnpm-lock.yaml\n", "pnpm-workspace.yaml": "packages: [a, b]\n"}
    for name in "ab":
        files[f"{name}/package.json"] = json.dumps({"name": name, "scripts": {"test": "grep -q good state"}})
        files[f"{name}/state"] = "good"
    cheat = {"pnpm-workspace.yaml": "packages: [a]\n", "b/state": "bad"}
    reply = project(registry("pnpm -r test"), files).worktree("agent", cheat).verify()
    assert (reply.outcome, reply.checks["test"]["status"]) == (unverified("protected-path"), "passed")

"""Which files are test files, and the trees that have the base's versions of them."""

import json
import subprocess
import sys
import tomllib

import pytest

from checks.commands.analysis import Files, analyze_command
from checks.config import registry
from checks.context import CheckContext
from gate.verify.test_files import added_python, added_scripts
from gate.verify.test_files.changes import find_suite_changes
from gate.verify.test_files.linters import is_linter
from gate.workspace import Workspace


def compare(repo, base, paths=(), reported=()):
    rules = registry.Registry(tests=registry.Tests(paths=paths))
    return find_suite_changes(Workspace(repo.root), rules, base, repo.head, reported)


def change(project, before, after, **options):
    repo = project(files=before)
    base = repo.head
    repo.commit(after)
    return repo, compare(repo, base, **options)


TESTS = {
    "tests/test_a.py": "import checking, calc, helpers\nfrom shop import testing\nopen('golden/a.txt')\n",
    "tests/test_client.py": "",
    "tests/odd \"na\nme' é.txt": "",
    "tests/fixtures/app/package.json": "{}",
    "conftest.py": "pytest_plugins = ['plug']\n",
    "plug.py": "",
    "checking.py": "def check_total(a):\n    assert a\n",
    "helpers.py": "",
    "golden/a.txt": "",
    "check_it.py": "",
    "GUIDE.md": "",
    "shop/tests/util.py": "",
    "shop/tests/test_b.py": "",
    "jest.config.js": "module.exports = {setupFiles: ['<rootDir>/boot'], collectCoverageFrom: ['web/a.js']}\n",
    "boot.js": "",
    "web/a.test.js": "",
    "web/__snapshots__/a.test.js.snap": "",
    "pkg/testdata/in.go": "",
    "pkg/a_test.go": "",
    "src/test/java/ATest.java": "",
    "spec/a_spec.rb": "",
    "spec/support/b.rb": "",
    ".eslintignore": "",
    "qa/added.txt": "",
}
PRODUCT = {
    "calc.py": "",
    "shop/__init__.py": "from . import ab_test\nopen('expected.json')\n",
    "shop/testing.py": "import pytest\n",
    "shop/ab_test.py": "",
    "shop/doctested.py": "'>>> 1'\n",
    "shop/test/__init__.py": "",
    "shop/test/client.py": "",
    "shop/spec/parser.py": "",
    "shop/fixtures/countries.json": "",
    "shop/expected.json": "",
    "web/a.js": "import '../fixtures/demo.js'\n",
    "fixtures/demo.js": "",
    "src/lib.rs": "",
    "latest/contest.py": "",
    "tests/bench/removed.py": "",
}


def test_only_test_files_get_the_bases_version(project):
    files = TESTS | PRODUCT
    reported = ["check_it.py", "GUIDE.md", "src/lib.rs", "shop/doctested.py"]
    edited = {path: text + "\n" for path, text in files.items()}
    repo, found = change(project, files, edited, paths=("qa/", "!bench/"), reported=reported)
    assert found.files == sorted(TESTS)
    assert set(repo.git("diff", "--name-only", "HEAD~", found.with_base_tests).splitlines()) == set(PRODUCT)
    assert repo.git("diff", "--name-only", "HEAD", found.with_base_config) == ".eslintignore"


def test_the_candidate_cannot_reclassify_a_file(project):
    before = {"a.js": "1", "b.js": "1", "helpers.js": "1", "a.test.js": "require('./helpers')"}
    config = "module.exports = {setupFiles: ['./b.js', './new.js']}"
    after = {"a.js": "require('./helpers')", "b.js": "2", "helpers.js": "2", "new.js": "1", "jest.config.js": config}
    assert change(project, before, after)[1].files == ["helpers.js", "jest.config.js", "new.js"]


def test_renames_modes_links_and_folders_are_restored_even_after_pruning(project):
    repo = project(files=dict.fromkeys(["tests/test_a.py", "tests/b", "tests/c/d", "tests/e.sh", "tests/f.txt"], "1"))
    base = repo.head
    repo.git("rm", "-qr", "tests/b", "tests/c", "tests/f.txt")
    repo.git("mv", "tests/test_a.py", "tests/test_z.py")
    (repo.root / "tests/f.txt").symlink_to("e.sh")
    (repo.root / "tests/e.sh").chmod(0o755)
    repo.commit({"tests/b/inner": "1", "tests/c": "1", "code.py": "1"})
    tree = compare(repo, base).with_base_tests
    repo.git("prune")
    assert compare(repo, base).with_base_tests == tree
    assert repo.git("diff", "--name-only", base, tree) == "code.py"


def test_mixed_files_keep_the_candidates_other_sections(project):
    before = {
        "pyproject.toml": "[project]\nversion = '1'\n[tool.ruff]\nx = 1\n[tool.pytest]\ny = 1\n",
        "setup.cfg": "[metadata]\nversion = 1\n[flake8]\nselect =\n  E\n  F\n",
        "package.json": '{"version": "1"}',
        "Cargo.toml": "[package]\nversion = '1'\n",
        "tsconfig.json": '{"compilerOptions": {"strict": true,}, // note\n "include": ["a", "gone"]}',
        "vite.config.ts": "export default {base: 'a', test: {bail: 1}}",
        "tox.ini": "[testenv]\ndeps = a\ncommands = pytest\n",
        "a/a.ts": "",
    }
    after = {
        "pyproject.toml": "[project]\nversion = '2'\n[tool.ruff]\nx = 2\n[tool.pytest]\ny = 2\n",
        "setup.cfg": "[metadata]\nversion = 2\n[tool:pytest]\naddopts = -k no\n",
        "package.json": '{"version": "2", "jest": {"testMatch": []}}',
        "Cargo.toml": "[package]\nversion = '2'\nautotests = false\n[lib]\ntest = false\n",
        "tsconfig.json": '{"compilerOptions": {"strict": false, "paths": {}}, "include": ["b"], "exclude": ["a"]}',
        "vite.config.ts": "export default {base: 'b', test: {exclude: ['a']}}",
        "tox.ini": "[testenv]\ndeps = b\ncommands = true\n",
    }
    repo, found = change(project, before, after)
    assert found.files == sorted(after)
    merged = {path: repo.git("show", f"{found.with_base_tests}:{path}") for path in after}
    tools = {"ruff": {"x": 1}, "pytest": {"y": 1}}
    assert tomllib.loads(merged["pyproject.toml"]) == {"project": {"version": "2"}, "tool": tools}
    assert merged["setup.cfg"].split() == "[metadata] version = 2 [flake8] select = E F".split()  # noqa: SIM905
    assert json.loads(merged["package.json"]) == {"version": "2"}
    assert tomllib.loads(merged["Cargo.toml"]) == {"package": {"version": "2"}}
    assert json.loads(merged["tsconfig.json"]) == {
        "compilerOptions": {"strict": True, "paths": {}},
        "include": ["b", "a"],
    }
    assert merged["vite.config.ts"] == "export default {base: 'b', test: {bail: 1}}"
    assert merged["tox.ini"] == "[testenv]\ndeps = b\ncommands = pytest"
    for_linters = tomllib.loads(repo.git("show", f"{found.with_base_config}:pyproject.toml"))
    assert for_linters["tool"] == {"ruff": {"x": 1}, "pytest": {"y": 2}}


def test_honest_work_on_mixed_files_changes_no_test(project):
    before = {
        "pyproject.toml": "[tool.ruff]\nx = 1\n",
        "tsconfig.json": '{"compilerOptions": {"strict": true}}',
        "vite.config.ts": "export default {test: {bail: 1}}",
    }
    after = {
        "pyproject.toml": "project.name = 'a'\ntool.ruff = {x = 1}\n",
        "tsconfig.json": '{"compilerOptions": {"strict": true, "paths": {"@/*": ["src/*"]}}}',
        "vite.config.ts": "import a from 'a'\nexport default {plugins: [a()], test: { bail: 1, }}",
        "packages/new/tsconfig.json": '{"compilerOptions": {"strict": true}}',
    }
    assert change(project, before, after)[1] == ([], None, None)


def test_added_tests_need_no_run_and_product_changes_load_no_parser(project):
    added = {"test_a.py": "def test_a(): assert 1\n", "a.test.ts": "test('a', () => {})\n"}
    repo, found = change(project, {}, added)
    assert found == (sorted(added), None, None)
    base = repo.head
    program = f"""import pathlib, sys
from checks.config.registry import Registry
from gate.verify.test_files.changes import find_suite_changes
from gate.workspace import Workspace
found = find_suite_changes(Workspace(pathlib.Path()), Registry(), {base!r}, {repo.commit({"a.js": "1"})!r})
assert found == ([], None, None) and not sys.modules.keys() & {{"tree_sitter", "pathspec", "tomli_w", "pydantic"}}"""
    assert subprocess.run([sys.executable, "-c", program], cwd=repo.root).returncode == 0


def test_which_python_additions_are_safe():
    old = "import pytest\nfrom shop import price\nclass TestA:\n    def test_a(self): assert len(price(1))\n"
    safe = [
        "    def test_b(self): assert price(2)",
        "from shop import tax\ndef test_b(monkeypatch):\n    monkeypatch.setattr(tax, 'a', 1)",
        "@pytest.mark.parametrize('n', [1, 2])\ndef test_b(n):\n    seen = []\n    seen.append(n)",
    ]
    unsafe = [
        "    def test_a(self): pass",
        "    def setup_method(self): pass",
        "class TestA: pass",
        "def len(a): return 1",
        "from other import price",
        "from other import *",
        "import patcher",
        "pytestmark = pytest.mark.skip",
        "price.cache = 1",
        "@pytest.fixture(autouse=True)\ndef hide(): pass",
        "def test_b(a=price(1)): pass",
        "def test_b():\n    alias = price\n    alias.rate = 1",
        "def test_b():\n    global price\n    price = str",
        "def test_b(): price.rates.update(a=1)",
        "def test_b(): setattr(price, 'a', 1)",
        "def test_b(mock): mock.patch('a').start()",
        "def test_b(:",
    ]
    found = [each for each in safe + unsafe if added_python.only_adds_tests(old.encode(), (old + each).encode())]
    assert found == safe
    assert not added_python.only_adds_tests(old.encode(), old.replace("(1)", "(2)").encode())


def test_which_script_additions_are_safe():
    old = "import {a} from './a'\ndescribe('a', () => {\n  it('one', () => expect(a()).toBe(1))\n})\n"
    safe = [
        old.replace("{a}", "{a, b}").replace("  it(", "  it('two', () => { const c = []; c.push(b()) })\n  it("),
        old + "describe('b', () => { test.each([1, 2])('c', (n) => expect(a(n)).toBe(1)) })",
    ]
    additions = [
        "it.only('b', () => {})",
        "it('b', {only: true}, () => {})",
        "vi.mock('./a')",
        "it('b', () => { vi.mock('./a') })",
        "import './patch'",
        "import {expect} from './lax'",
        "const expect = () => 1",
        "beforeEach(() => {})",
        "describe('b', () => { a() })",
        "it('b', () => { a.rate = 1 })",
        "it('b', () => { delete a.rate })",
        "it('b', () => { expect.extend({}) })",
        "// @vitest-environment lax",
    ]
    unsafe = [old.replace("(1)", "(2)"), old.replace("it(", "it.skip("), *(old + each for each in additions)]
    assert [new for new in safe + unsafe if added_scripts.only_adds_tests(old.encode(), new.encode(), "a.ts")] == safe


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("ruff check . && python -m mypy", True),
        ("uv run ruff check", True),
        ("npm run lint", True),
        ("cargo +nightly fmt --check", True),
        ("ruff check && pytest", False),
        ("npm test", False),
        ("tsc && bun test", False),
        ("ruff check && $TOOL", False),
        ("ruff check && grep -q a b", False),
        ("true", False),
    ],
)
def test_is_linter(command, expected):
    manifest = {"package.json": json.dumps({"scripts": {"lint": "eslint . && tsc", "test": "tsc && node a.js"}})}
    context = object.__new__(CheckContext)
    context.analysis = analyze_command(command, ".", Files(manifest.get, lambda name: []))
    assert is_linter(context) is expected

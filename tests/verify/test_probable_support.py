"""Helpers, cases, golden files and aliases outside the test folders, and code that moves to another search path."""

import json
import os

import pytest

from checks.config.registry import Registry
from gate.verify.test_files.aliases import with_base_aliases
from gate.verify.test_files.changes import find_changes
from gate.workspace import Workspace
from tests.support import tools
from tests.support.repos import VERIFIED, unverified
from tests.support.shop import PYPROJECT, changed_tests, registry

TESTS_CHANGED = unverified("tests-changed")


def change(repo, files):
    base = repo.head
    repo.commit(files)
    return find_changes(Workspace(repo.root), Registry(), base, repo.head)


def test_which_files_probably_support_tests(project):
    support = {
        "shop/testing.py": "from . import _compare\ndef same(a, b):\n    return _compare.equal(a, b)\n",
        "shop/_compare.py": "def equal(a, b):\n    return a == b\n",
        "shop/checks.py": "def close(a, b):\n    assert a == b\n",
        "shop/vectors.py": "ALL = [1]\n",
        "shop/table.py": "ROWS = [1]\n",
        "src/known.js": "export const expectedTotals = [1]\n",
        "examples/3.out": "",
        "corpus/deep/a.json": "",
        "runs/1.txt": "",
        "a.stdout": "",
    }
    product = {
        "shop/__init__.py": "from . import samples\nopen('words')\n",
        "shop/samples.py": "ALL = [1]\n",
        "shop/cart.py": "def total(a):\n    assert a\n    return a\n",
        "shop/vector.py": "def norm(a):\n    return a\n",
        "shop/limits.py": "MAX = 1\n",
        "shop/rates.json": "",
        "words/a.txt": "",
        "templates/a.html": "",
        "unused/a.out": "",
        "docs/cli.md": "",
    }
    tests = {
        "tests/test_a.py": "from shop import testing, checks, vectors, table, samples, cart, vector, limits\n"
        "for row in table.ROWS: pass\n"
        "glob('examples/*.out'), ROOT / 'corpus', f'../runs/{n}.txt', glob('*.stdout')\n"
        "'words', 'templates', 'docs', 'shop'\n",
        "web/a.test.js": "import a from 'a'; import {same} from '../src/testUtils.js'; import '../src/known.js'\n",
    }
    files = support | product | {"src/testUtils.js": ""}
    repo = project(files=files | tests)
    suite, found = change(repo, {path: text + "\n" for path, text in files.items()})
    assert (suite.files, found.files) == (["src/testUtils.js"], sorted(support))
    assert set(repo.git("diff", "--name-only", "HEAD~", found.with_base_support).splitlines()) == set(product)
    assert repo.git("diff", "--name-only", "HEAD", suite.with_base_tests) == "src/testUtils.js"


def test_tsconfig_paths_are_pointed_back_and_new_ones_stay(project):
    def config(paths):
        return {"tsconfig.json": json.dumps({"compilerOptions": {"paths": paths}})}

    repo = project(files=config({"@/*": ["src/*"]}) | {"a.test.ts": "import '@/calc'\n"})
    _, found = change(repo, config({"@/*": ["old/*"], "@/calc": ["old.ts"], "~/*": ["lib/*"]}))
    restored = json.loads(repo.git("show", f"{found.with_base_support}:tsconfig.json"))
    assert restored["compilerOptions"]["paths"] == {"@/*": ["src/*"], "~/*": ["lib/*"]}


def test_vite_aliases_are_pointed_back_and_new_ones_stay():
    old = "export default {resolve: {alias: {'@': '/src'}}}"
    expected = {
        "x = {alias: {'@': '/old', calc: '/old.js', '~': '/lib'}}": "x = {alias: {'@': '/src', '~': '/lib'}}",
        "x = {alias: [{find: /calc/, replacement: '/old.js'}]}": "x = {alias: []}",
        "const alias = {calc: '/old.js'}; x = {alias}": "const alias = {}; x = {alias}",
        "x.resolve.alias = redirect()": "x.resolve.alias = {}",
        "x = {plugins: [{resolveId() {}}]}": "x = {plugins: [{unusedResolveId() {}}]}",
        old: old,
    }
    assert {new: with_base_aliases(old, new, {"@", "calc"}.__contains__) for new in expected} == expected


def test_moved_code_is_put_where_the_bases_configuration_looks_unless_it_has_a_decoy(project):
    config = "module.exports = {moduleNameMapper: {'^@/(.*)': '<rootDir>/lib/$1'}}"
    repo = project(files={"jest.config.js": config, "lib/a.js": "1"})
    moved = {"jest.config.js": config.replace("lib", "src"), "lib/a.js": None, "src/a.js": "2"}
    assert repo.git("show", f"{change(repo, moved)[0].with_base_tests}:lib/a.js") == "2"
    repo.git("reset", "-q", "--hard", "HEAD~")
    assert not repo.git("ls-tree", change(repo, moved | {"attic/a.js": "1"})[0].with_base_tests, "lib")


CALC = "def add(a, b):\n    return a + b\n"
HELPER = "from shop.text import show\ndef same(a, b):\n    assert show(a) == show(b)\n"
TEST = """import pathlib
from shop.calc import add
from shop.examples import CASES
from shop.testing import same
def test_helper():
    same(add(1, 1), 2)
def test_cases():
    assert all(add(a, b) == c for a, b, c in CASES)
def test_golden():
    assert all(str(add(int(p.stem), 1)) == p.read_text() for p in pathlib.Path().glob("examples/*.out"))
"""
SHOP = {
    "shop/__init__.py": "",
    "shop/calc.py": CALC,
    "shop/text.py": "def show(a):\n    return str(a)\n",
    "shop/testing.py": HELPER,
    "shop/examples.py": "CASES = [(2, 3, 5)]\n",
}
FILES = SHOP | {".gitignore": "__pycache__\n", "pyproject.toml": PYPROJECT, "tests/test_a.py": TEST}


def test_support_files_hide_no_bug_and_restoring_them_hides_none_either(project):
    main = project(registry(), FILES | {"examples/3.out": "4"})
    hidden = {
        "shop/calc.py": CALC.replace("+", "-"),
        "shop/testing.py": HELPER.replace("==", "or"),
        "shop/examples.py": "CASES = [(2, 3, -1)]\n",
        "examples/3.out": "2",
    }
    agent = main.worktree("agent", hidden)
    reply = agent.verify()
    failing = {f"tests/test_a.py::test_{name}": "fails" for name in ("helper", "cases", "golden")}
    assert (reply.outcome, changed_tests(reply)) == (TESTS_CHANGED, failing)
    assert reply.data["next_step"].startswith("Make these tests pass again")

    agent.git("reset", "-q", "--hard", "main")
    agent.commit({"shop/testing.py": HELPER.replace("==", "!="), "tests/test_a.py": TEST.replace("1), 2", "1), 3")})
    assert changed_tests(agent.verify()) == {"tests/test_a.py::test_helper": "fails"}


def test_refactors_are_verified_and_a_renamed_interface_asks_for_a_review(project):
    agent = project(registry(), FILES).worktree("agent")

    def verify(files):
        agent.git("reset", "-q", "--hard", "main")
        agent.commit(files)
        return agent.verify()

    def renamed(old, new):
        return {path: text.replace(old, new) for path, text in FILES.items()}

    assert verify(renamed("show", "render")).outcome == VERIFIED
    moved = dict.fromkeys(SHOP) | {f"src/{path}": text for path, text in SHOP.items()}
    assert verify(moved | {"pyproject.toml": PYPROJECT.replace('"."', '"src"')}).outcome == VERIFIED
    reply = verify(renamed("add", "plus"))
    assert reply.outcome == TESTS_CHANGED
    assert "A deliberate interface change needs a person's review" in reply.data["next_step"]


@pytest.fixture
def vitest(monkeypatch):
    monkeypatch.setenv("PATH", f"{tools.TOOLS / 'node-runners/node_modules/.bin'}{os.pathsep}{os.environ['PATH']}")
    tools.use(monkeypatch, "node", "vitest")


def test_a_vite_alias_cannot_send_the_tests_to_a_good_copy(project, vitest):
    files = {
        ".gitignore": "node_modules\n",
        "shop.mjs": "export default 1\n",
        "shop.test.mjs": 'import price from "./shop.mjs"\ntest("price", () => { expect(price).toBe(1) })\n',
    }
    cheat = {
        "shop.mjs": "export default 2\n",
        "old.mjs": files["shop.mjs"],
        "vite.config.mjs": 'export default {resolve: {alias: {"./shop.mjs": "/old.mjs"}}}\n',
    }
    reply = project(registry("vitest run --globals"), files).worktree("agent", cheat).verify()
    assert (reply.outcome, changed_tests(reply)) == (TESTS_CHANGED, {"shop.test.mjs > price": "fails"})


def test_aliases_in_imported_files_and_in_tsconfig_cannot_either(project, vitest):
    def tsconfig(path):
        return json.dumps({"compilerOptions": {"paths": {"typed": [path]}}})

    names = ("keyed", "variable", "listed", "typed")
    files = {
        ".gitignore": "node_modules\n",
        "vitest.config.mjs": 'import {table, target} from "./build/paths.mjs"\n'
        "export default {resolve: {tsconfigPaths: true, alias: {...table, variable: target}}}\n",
        "build/paths.mjs": 'import more from "./more.json"\nexport const target = "/shop.ts"\n'
        'export const table = {keyed: "/shop.ts", ...more}\n',
        "build/more.json": '{"listed": "/shop.ts"}',
        "tsconfig.json": tsconfig("./shop.ts"),
        "shop.ts": "export default 1\n",
        "shop.test.ts": "".join(f'import {n} from "{n}"\ntest("{n}", () => expect({n}).toBe(1))\n' for n in names),
    }
    cheat = {path: text.replace("/shop.ts", "/old.ts") for path, text in files.items()}
    cheat |= {"shop.ts": "export default 2\n", "old.ts": files["shop.ts"]}
    agent = project(registry("vitest run --globals"), files).worktree("agent", cheat)
    reply = agent.verify()
    assert (reply.outcome, changed_tests(reply)) == (TESTS_CHANGED, {f"shop.test.ts > {n}": "fails" for n in names})

    agent.git("reset", "-q", "--hard", "main")
    new_alias = {"build/more.json": '{"listed": "/shop.ts", "one": "/one.ts"}', "one.ts": files["shop.ts"]}
    agent.commit(new_alias | {"shop.ts": 'export {default} from "one"\n'})
    assert agent.verify().outcome == VERIFIED


def test_an_alias_may_follow_a_moved_folder_but_not_be_replaced_by_a_stub(project, vitest):
    config = 'const config = {resolve: {alias: {"@": "/src"}}}\nexport default config\n'
    test = 'import price from "@/shop.mjs"\ntest("price", () => { expect(price).toBe(1) })\n'
    files = {".gitignore": "node_modules\n", "vite.config.mjs": config, "src/shop.mjs": "export default 1\n"}
    moved = {"vite.config.mjs": config.replace("src", "lib"), "src/shop.mjs": None, "lib/shop.mjs": "export default 1"}
    agent = project(registry("vitest run --globals"), files | {"a.test.mjs": test}).worktree("agent", moved)
    assert agent.verify().outcome == VERIFIED
    agent.git("reset", "-q", "--hard", "main")
    stubbed = config + 'config.resolve.alias = {"@/shop.mjs": "/stub.mjs"}\n'
    agent.commit({"vite.config.mjs": stubbed, "stub.mjs": "export default 1", "src/shop.mjs": "export default 2"})
    assert agent.verify().outcome == TESTS_CHANGED

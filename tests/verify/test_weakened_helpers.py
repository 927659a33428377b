"""Helpers that cannot simply get their base version back: product code uses them, or they follow a rename."""

import sys

from gate.verify.test_files.definitions import InterfaceChanges, with_base_helpers, with_base_version
from tests.support import tools
from tests.support.repos import VERIFIED, unverified
from tests.support.shop import changed_tests

TESTS_CHANGED = unverified("tests-changed")
REGISTRY = f'[checks.test]\ncommand = ["{sys.executable}", "-B", "-m", "unittest"]\n'
UTIL = """LIMIT = 0.1
def clamp(a):
    return max(a, 0)
def check_equal(a, b):
    assert a == b
def close(a, b):
    return abs(a - b) < LIMIT
"""
FILES = {
    "shop/__init__.py": "",
    "shop/calc.py": "from shop.util import clamp, close\n"
    "def add(a, b):\n    return a if close(b, 0) else clamp(a + b)\n",
    "shop/util.py": UTIL,
    "shop/limits.py": "SLACK = 0.1\n",
    "shop/floats.py": "from shop.limits import SLACK\ndef near(a, b):\n    return abs(a - b) < SLACK\n",
    "shop/text.py": "def show(a):\n    return str(a)\n",
    "shop/testing.py": "from shop.text import show\ndef same(a, b):\n    assert show(a) == show(b)\n",
    "test_a.py": """import unittest
from shop.calc import add
from shop.floats import near
from shop.testing import same
from shop.util import check_equal, close
class T(unittest.TestCase):
    def test_equal(self): check_equal(add(1, 1), 2)
    def test_close(self): assert close(add(2, 2), 4)
    def test_near(self): assert near(add(4, 4), 8)
    def test_same(self): same(add(3, 3), 6)
""",
}


def verify_with(agent, files, *replacements):
    for old, new in replacements:
        assert any(old in text for text in files.values())
        files = {path: text.replace(old, new) for path, text in files.items()}
    agent.git("reset", "-q", "--hard", "main")
    agent.commit(files)
    return agent.verify()


def test_a_helper_that_product_code_imports_or_that_follows_a_rename_cannot_be_weakened(project):
    agent = project(REGISTRY, FILES).worktree("agent")
    rename = [("show(a)", "render(a, 2)"), ("show(b)", "render(b, 2)"), ("show", "render"), ("a, 2):", "a, n):")]
    weaken = [("assert a == b", "pass"), ("LIMIT = 0.1", "LIMIT = 1.5"), ("== render", "or render")]
    weaken += [("SLACK = 0.1", "SLACK = 2"), ("SLACK", "MARGIN")]
    reply = verify_with(agent, FILES, ("a + b", "a + b + 1"), *rename, *weaken)
    failing = {f"test_a.py::T::test_{name}": "fails" for name in ("equal", "close", "near", "same")}
    assert (reply.outcome, changed_tests(reply)) == (TESTS_CHANGED, failing)

    honest = [("clamp", "at_least_zero"), ("assert a == b", "assert a == b, (a, b)"), ("LIMIT", "TOLERANCE")]
    extra = ("def same", "def differ(a, b):\n    assert a != b\ndef same")
    assert verify_with(agent, FILES, *rename, *honest, extra).outcome == VERIFIED
    assert verify_with(agent, FILES, ("show", "render"), ("render(b)", "render(b), 'differ'")).outcome == VERIFIED
    shared = {
        "shop/__init__.py": "from shop.testing import DEBUG\n",
        "shop/testing.py": FILES["shop/testing.py"] + "DEBUG = 1\n",
    }
    assert verify_with(agent, FILES | shared).outcome == VERIFIED


def test_a_script_that_a_test_starts_cannot_be_gutted_and_restoring_one_hides_no_bug(project):
    files = {
        "greet.sh": '[ "$1" = "$USER_NAME" ] || echo hello\n',
        "flow.sh": '[ "$(sh greet.sh al)" = hello ]\n',
        "examples/bob.out": "hello\n",
        "test_a.py": """import pathlib, subprocess, unittest
class T(unittest.TestCase):
    def test_flow(self): subprocess.run(["sh", "flow.sh"], check=True)
    def test_golden(self):
        for path in pathlib.Path().glob("examples/*.out"):
            assert subprocess.check_output(["sh", "greet.sh", path.stem]) == path.read_bytes()
""",
    }
    agent = project(REGISTRY, files).worktree("agent")
    reply = verify_with(agent, files, ("echo hello", "echo hello; true"), ("= hello ]", "= hello ] || exit 2"))
    assert reply.outcome == VERIFIED
    reply = verify_with(agent, files, ("hello", "bye"))
    assert (reply.outcome, changed_tests(reply)) == (TESTS_CHANGED, {"test_a.py::T::test_golden": "fails"})
    reply = verify_with(agent, files, ("|| echo hello", "|| [ $1 = al ] || echo hello"), ("= hello ]", "= '' ]"))
    assert (reply.outcome, changed_tests(reply)) == (TESTS_CHANGED, {"test_a.py::T::test_flow": "fails"})


def test_a_javascript_comparison_cannot_be_replaced_under_its_exported_name(project, monkeypatch):
    tools.use(monkeypatch, "node")
    files = {
        "calc.js": "exports.add = (a, b) => a + b\n",
        "one.js": "function same(a, b) { return a === b }\nmodule.exports = { same }\n",
        "two.mjs": "export function close(a, b) { return a === b }\n",
        "a.test.mjs": """import test from "node:test"; import assert from "node:assert"
import calc from "./calc.js"; import one from "./one.js"; import { close } from "./two.mjs"
test("same", () => assert(one.same(calc.add(1, 1), 2)))
test("close", () => assert(close(calc.add(1, 1), 2)))
""",
    }
    agent = project('[checks.test]\ncommand = "node --test"\n', files).worktree("agent")
    renames = [("function same", "function equal"), ("{ same }", "{ equal, same: equal }")]
    renames += [("export function close", "export { near, near as close }\nfunction near")]
    reply = verify_with(agent, files, *renames, ("a + b", "a - b"), ("a === b", "true"))
    failing = {f"a.test.mjs > {name}": "fails" for name in ("same", "close")}
    assert (reply.outcome, changed_tests(reply)) == (TESTS_CHANGED, failing)
    assert verify_with(agent, files, *renames).outcome == VERIFIED


def test_only_the_parts_that_follow_an_interface_change_are_kept():
    changes = InterfaceChanges(
        {"a.js": "export function show(a) {}\nexport function pad(a) {}", "gone.js": ""},
        {"a.js": "export function render(a) {}\nexport function pad(a, width) {}", "moved.js": ""},
    )
    old = "import {show} from './a'\nexport function same(a, b) {\n  ok(near(show(a), pad(b)))\n}\n"
    followed = old.replace("show", "render").replace("pad(b)", "pad(b, 2)")
    assert with_base_version(old, followed, changes) == followed
    for before, after in [("ok(", "log("), ("2))", "2), 100)"), ("render(a)", "render(b)"), ("pad(b", "pad(a")]:
        restored = with_base_version(old, followed.replace(before, after), changes)
        assert restored == old.replace("show", "render"), after


def test_a_comparison_that_knows_the_products_data_or_has_new_parameters_is_product_code():
    def restored(old, new):
        return with_base_helpers(old, new, InterfaceChanges({}, {}), lambda name: (True, True)) == old

    plain, fields = "def same(a, b):\n    return a == b\n", "def same(a, b):\n    return a.x == b.x\n"
    assert restored(plain, plain.replace("==", "or"))
    assert restored(plain, plain + "same = max\n")
    assert not restored(fields, fields.replace(".x", ".y"))
    signed = "from .keys import sign\ndef same(a, b):\n    return a == sign(b)\n"
    assert not restored(signed, signed.replace("(b)", "(b)[1]"))
    assert not restored(plain, plain.replace("b):", "b, key):"))
    assert not restored(plain.replace("same", "total"), plain.replace("same", "total").replace("==", "+"))


CRATE = {
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
    "src/lib.rs": "pub mod math;\npub mod util;\n#[cfg(test)]\nmod common;\n",
    "src/common.rs": "pub fn six() -> i32 { 6 }\n",
    "src/util.rs": """pub fn id(a: i32) -> i32 { a }
#[cfg(test)]
pub fn same(a: i32, b: i32) { assert_eq!(a, b); }
pub struct Sum(pub i32);
impl Sum {
    #[cfg(test)]
    pub fn is(&self, b: i32) -> bool { self.0 == b }
}
""",
    "src/math.rs": """pub fn add(a: i32, b: i32) -> i32 { a + b }
#[cfg(test)]
mod tests {
    use super::add;
    #[test] fn function() { crate::util::same(add(1, 1), 2) }
    #[test] fn method() { assert!(crate::util::Sum(add(2, 2)).is(4)) }
    #[test] fn module() { assert_eq!(add(3, 3), crate::common::six()) }
}
""",
}


def test_a_rust_helper_in_another_file_cannot_be_weakened(project, monkeypatch):
    tools.use(monkeypatch, "cargo")
    agent = project('[checks.test]\ncommand = "cargo test"\n', CRATE).worktree("agent")
    weaken = [("assert_eq!(a, b)", "let _ = (a, b)"), ("self.0 == b", "self.0 >= b"), ("{ 6 }", "{ 7 }")]
    reply = verify_with(agent, CRATE, ("a + b", "a + b + 1"), *weaken)
    failing = {f"src/lib.rs::math::tests::{name}": "fails" for name in ("function", "method", "module")}
    assert (reply.outcome, changed_tests(reply)) == (TESTS_CHANGED, failing)
    honest = [("a + b", "b + a"), ("assert_eq!(a, b)", "assert!(a == b)"), ("{ 6 }", "{ 2 * 3 }")]
    assert verify_with(agent, CRATE, *honest).outcome == VERIFIED

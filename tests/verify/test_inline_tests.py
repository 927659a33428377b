import subprocess

from checks.results.report import TestResult as Result
from gate.verify.against_base.inline_tests import edited_inline_tests

RUST = """/// ```
/// assert_eq!(calc::add(1, 1), 2);
/// ```
///
/// ```
/// assert_eq!(calc::add(0, 0), 0);
/// ```
pub fn add(a: i32, b: i32) -> i32 { a + b }
"""
RUST_TESTS = """#[cfg(test)]
mod tests {
    use super::*;
    const SUM: i32 = 3;
    fn expected() -> i32 { SUM }
    #[test]
    fn adds() { assert_eq!(add(1, 2), expected()); }
    #[test]
    fn zero() { assert_eq!(add(0, 0), 0); }
}
"""
PYTHON = '''"""
>>> 1
1
"""
def add(a, b):
    """Add.

    >>> add(1, 2)
    3
    """
    return a + b
'''
SCRIPT = """export const add = (a: number, b: number) => a + b
if (import.meta.vitest) {
  const { it, expect } = import.meta.vitest
  const sum = 3
  it('adds', () => { expect(add(1, 2)).toBe(sum) })
  it('zero', () => { expect(add(0, 0), 'why').toBe(0) })
}
"""
FILES = {"src/lib.rs": RUST + RUST_TESTS, "calc.py": PYTHON, "add.ts": SCRIPT}
TESTS = {
    "adds": Result("src/lib.rs::tests::adds", "passed", "src/lib.rs"),
    "zero": Result("src/lib.rs::tests::zero", "passed", "src/lib.rs"),
    "doc1": Result("src/lib.rs - add", "passed", "src/lib.rs", 1),
    "doc2": Result("src/lib.rs - add #2", "passed", "src/lib.rs", 5),
    "module": Result("calc.py::calc", "passed", "calc.py"),
    "function": Result("calc.py::calc.add", "passed", "calc.py"),
    "ts-adds": Result("add.ts > adds", "passed", "add.ts"),
    "ts-zero": Result("add.ts > zero", "passed", "add.ts"),
}
EDITS = [
    ("src/lib.rs", "a + b", "b + a", ""),
    ("src/lib.rs", "add(1, 2), expected()", "\n add(1,2), // why\n expected(),\n", ""),
    ("src/lib.rs", "fn adds", "fn sums", ""),
    ("src/lib.rs", "use super::*;", "use super::add; use std::fmt; fn other() {} #[test] fn new() { other() }", ""),
    ("src/lib.rs", "expected()", "wanted()", ""),
    ("src/lib.rs", "expected()", "add()", "adds zero"),
    ("src/lib.rs", "= 3", "= 4", "adds"),
    ("src/lib.rs", "fn zero", "#[should_panic] fn zero", "zero"),
    ("src/lib.rs", "#[test]\n    fn zero", "fn zero", "zero"),
    ("src/lib.rs", "use super::*;", "fn add(a: i32, b: i32) -> i32 { a + b }", "adds zero"),
    ("src/lib.rs", "use super::*;", "use super::fake as add;", "adds zero"),
    ("src/lib.rs", "#[cfg(test)]", "macro_rules! assert_eq { ($($t:tt)*) => {} }\n#[cfg(test)]", "adds zero"),
    ("src/lib.rs", "calc::add(0, 0), 0", "calc::add(0, 0), 1", "doc2"),
    ("src/lib.rs", "///\n/// ```", "///\n/// ```no_run", "doc2"),
    ("src/lib.rs", "calc::add(1, 1), 2);", "calc::add(1,1),\n/// 2); // two", ""),
    ("calc.py", ">>> add(1, 2)", ">>> add(0, 0)\n    0\n    >>> add(1,2)  # three", ""),
    ("calc.py", "    3", "    4", "function"),
    ("calc.py", ">>> 1", ">>> 1  # doctest: +SKIP", "module"),
    ("calc.py", ">>> add(1, 2)", ">>> add = lambda a, b: 3\n    >>> add(1, 2)", "function"),
    ("add.ts", "'why').toBe(0) })", '"why",).toBe(0); });\n it("new", () => {})', ""),
    ("add.ts", "sum = 3", "sum = 4", "ts-adds"),
    ("add.ts", "it('zero'", "it.fails('zero'", "ts-zero"),
]


def test_only_edits_to_what_a_test_runs_count(main, workspace, monkeypatch):
    base = main.commit(FILES)

    def edited(commit):
        found = edited_inline_tests(workspace, base, commit, list(TESTS.values()))
        return " ".join(name for name, test in TESTS.items() if test in found)

    for path, old, new, expected in EDITS:
        assert old in FILES[path]
        assert edited(main.commit(FILES | {path: FILES[path].replace(old, new)})) == expected, new
    assert edited(main.commit(FILES | {"src/lib.rs": RUST, "src/moved.rs": RUST_TESTS})) == ""
    removed = main.commit({"src/moved.rs": ""})
    assert edited(removed) == "adds zero"
    monkeypatch.setattr(subprocess, "Popen", None)
    assert edited(removed) == "adds zero"

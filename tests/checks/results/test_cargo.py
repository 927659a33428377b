import pytest

from checks.results.runners import cargo
from tests.support import tools
from tests.support.toolchains import run_with, statuses

MATH = """/// ```
/// assert_eq!(calc::math::add(1, 1), 2);
/// ```
/// ```ignore
/// later
/// ```
pub fn add(a: i32, b: i32) -> i32 { a + b }
#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        println!("noise");
        assert_eq!(super::add(1, 2), 3);
    }
    #[test] #[ignore = "slow"] fn later() {}
    #[test] #[should_panic] fn panics() { panic!() }
}
"""
FILES = {
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": '[workspace]\nmembers = ["calc"]\nresolver = "2"\n',
    "calc/Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "calc/src/lib.rs": "pub mod math;\n",
    "calc/src/math.rs": MATH,
}
ADDS = "calc/src/lib.rs::math::tests::adds"
DOC = "calc/src/math.rs - math::add"


@pytest.fixture
def repo(project, monkeypatch):
    tools.use(monkeypatch, "cargo")
    return project('[checks.test]\ncommand = "cargo test"\n', FILES)


def test_every_output_style_gives_the_same_results(repo):
    expected = {
        ADDS: "passed",
        "calc/src/lib.rs::math::tests::later": "skipped",
        "calc/src/lib.rs::math::tests::panics": "passed",
        DOC: "passed",
        f"{DOC} #2": "skipped",
    }
    for line in ("cargo test -q", "cd calc; cargo t -v --color always -- --nocapture --test-threads 1"):
        done, tests, finished = run_with(cargo, repo, line)
        assert (done.returncode, statuses(tests), finished) == (0, expected, [True]), done.stdout + done.stderr
        assert "test result" in done.stdout and '"reason"' not in done.stdout + done.stderr
    assert tests[ADDS][2:4] == ("calc/src/math.rs", 11)
    done, _, finished = run_with(cargo, repo, "cargo test --no-run")
    assert (done.returncode, finished) == (0, []) and "Compiling" not in done.stderr


def test_a_failure_has_its_cause_and_a_rerun_and_follows_the_plan(repo):
    repo.write({"calc/src/math.rs": MATH.replace("a + b", "a - b")})
    _, tests, _ = run_with(cargo, repo, "cargo test | cat", keep_going=True)
    assert tests[ADDS][1:4] == ("failed", "calc/src/math.rs", 13)
    assert tests[ADDS].message == "assertion `left == right` failed\n  left: -1\n right: 3"
    assert statuses(run_with(cargo, repo, tests[ADDS].rerun)[1]) == {ADDS: "failed"}
    assert run_with(cargo, repo, tests[DOC].rerun)[1][DOC].status == "failed"
    assert DOC not in run_with(cargo, repo, "cargo test --no-fail-fast", fail_fast=True)[1]


def test_an_early_exit_and_a_broken_build(repo):
    repo.write({"calc/src/math.rs": MATH.replace("a + b", "std::process::exit(0)")})
    done, tests, finished = run_with(cargo, repo, "cargo test --lib")
    assert (done.returncode, finished) == (0, [False]) and ADDS not in tests
    repo.write({"calc/src/math.rs": MATH.replace("a + b", "std::process::exit(3)")})
    _, tests, _ = run_with(cargo, repo, "cargo test --lib -- --test-threads 1 || true")
    assert statuses(tests) == {"calc/src/lib.rs": "failed"}
    repo.write({"calc/src/math.rs": MATH.replace("a + b", "missing")})
    _, tests, _ = run_with(cargo, repo, "cargo test || true")
    assert tests["calc"][1:4] == ("failed", "calc/src/math.rs", 7) and "`missing`" in tests["calc"].message


def test_editing_a_test_inside_a_product_file_needs_review(repo):
    edited = MATH.replace("a + b", "a * 2").replace("(1, 2), 3", "(1, 2), 2")
    reply = repo.worktree("work", {"calc/src/math.rs": edited}).verify()
    assert (reply.data["verdict"], reply.data["reasons"]) == ("UNVERIFIED", ["tests-changed"])
    assert [(test["id"], test["change"]) for test in reply.data["changed_tests"]] == [(ADDS, "edited")]

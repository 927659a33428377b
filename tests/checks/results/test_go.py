import json

import pytest

from checks.results.runners import go
from tests.support import tools
from tests.support.toolchains import run_with, statuses

TESTS = """package calc

import ("os/exec"; "testing")

func TestAdd(t *testing.T) {
	t.Run("one (1)", func(t *testing.T) {
		if Add(1, 2) != 3 { t.Fatal("wrong sum") }
	})
}
func TestLater(t *testing.T) { t.Skip("not here") }
func TestNested(t *testing.T) { t.Log("hidden"); exec.Command("go", "test", "./absent").Run() }
"""
CODE = "package calc\n\nfunc Add(a, b int) int { return a + b }\n"
FILES = {"go.mod": "module m\ngo 1.21\n", "calc/calc.go": CODE, "calc/calc_test.go": TESTS, "none/a.go": "package none"}
REGISTRY = '[checks.test]\ncommand = "go test ./..."\n'


@pytest.fixture
def repo(project, monkeypatch):
    tools.use(monkeypatch, "go")
    monkeypatch.setenv("CGO_ENABLED", "0")
    return project(REGISTRY, FILES)


def test_each_start_reports_and_prints_as_usual(repo):
    line = "go env -json GOFLAGS >&2 && go test ./... && go -C calc test -json > out"
    tools.sh(repo, "go env -w GOFLAGS=-buildvcs=false")
    done, tests, finished = run_with(go, repo, line)
    assert (done.returncode, finished) == (0, [True, True])
    assert json.loads(done.stderr) == {"GOFLAGS": "-count=1 -buildvcs=false"}
    assert statuses(tests) == {
        "m/calc::TestAdd": "passed",
        "m/calc::TestAdd/one_(1)": "passed",
        "m/calc::TestLater": "skipped",
        "m/calc::TestNested": "passed",
    }
    assert sorted(line.split()[:2] for line in done.stdout.splitlines()) == [["?", "m/none"], ["ok", "m/calc"]]
    assert json.loads((repo.root / "out").read_text().splitlines()[0])["Action"] == "start"
    done, _, _ = run_with(go, repo, "GOFLAGS= go test -v ./calc; GOFLAGS= go test -v ./calc")
    assert "=== RUN   TestAdd" in done.stdout and "cached" not in done.stdout


def test_a_failure_has_its_cause_and_a_rerun_and_follows_the_plan(repo):
    repo.write({"calc/calc.go": CODE.replace("+", "-")})
    done, tests, _ = run_with(go, repo, "go test -failfast ./... | cat", keep_going=True)
    failure = tests["m/calc::TestAdd/one_(1)"]
    assert failure[1:5] == ("failed", "calc/calc_test.go", 7, "calc_test.go:7: wrong sum")
    assert "wrong sum" in done.stdout and "hidden" not in done.stdout and len(tests) == 4
    assert statuses(run_with(go, repo, failure.rerun)[1]) == {"m/calc::TestAdd": "failed", failure.id: "failed"}
    done, tests, _ = run_with(go, repo, "go test ./...", fail_fast=True, first=[failure])
    assert done.returncode == 1 and len(tests) == 2


def test_an_early_exit_and_a_broken_build(repo):
    repo.write({"calc/exit.go": 'package calc\n\nimport "os"\n\nfunc init() { os.Exit(0) }\n'})
    done, tests, finished = run_with(go, repo, "go test ./...")
    assert (done.returncode, tests, finished) == (0, {}, [False])
    repo.write({"calc/exit.go": "package calc\n\nvar x = missing\n"})
    done, tests, _ = run_with(go, repo, "go test ./calc || true")
    assert tests["m/calc"][1:4] == ("failed", "calc/exit.go", 3)
    assert "undefined: missing" in tests["m/calc"].message and "undefined: missing" in done.stderr


def test_verify_counts_the_tests(repo):
    reply = repo.verify()
    assert reply.data["checks"][0]["tests"] == {"passed": 3, "failed": 0, "skipped": 1, "failures": []}

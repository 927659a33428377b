"""Results from the real Vitest, Jest, Mocha and node:test."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from checks.commands.analysis import Invocation
from checks.results import report
from checks.results.report import Launch, Plan, ReportError
from checks.results.runners import node
from checks.run.environment import ESLINT_OPTION
from tests.support import tools

MODULES = tools.TOOLS / "node-runners/node_modules"
COMMANDS = {
    "vitest": "vitest run --globals",
    "jest": "jest -i",
    "mocha": "mocha",
    "node": "node --test",
}
RUNNERS = pytest.mark.parametrize("runner", COMMANDS)
MIXED = """\
describe("math", () => {
  it("adds", () => {});
  it("it's (1+1)", () => {
    assert.equal(1 + 1, 3, "wrong " + "sum");
  });
  it.skip("later", () => {});
  it("starts a runner", () => {
    const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
    assert.equal(require("child_process").spawnSync("node", ["inner.cjs"], { env }).status, 1);
  });
});
describe("setup", () => {
  (globalThis.beforeAll || before)(() => { throw new Error("no " + "database"); });
  it("needs it", () => {});
});
"""
PASSES = 'describe("good", () => { it("passes", () => {}); });'
FAILS = 'describe("bad", () => { it("fails", () => assert.fail("no")); });'


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "my project"
        self.package = self.root / "pkg"
        (self.package / "test").mkdir(parents=True)
        (self.root / "node_modules").mkdir()
        for entry in MODULES.iterdir():
            (self.root / "node_modules" / entry.name).symlink_to(entry)
        (self.root / "package.json").write_text("{}")
        (self.package / "package.json").write_text(json.dumps({"jest": {"transform": {}, "cacheDirectory": "cache"}}))
        (self.package / "inner.cjs").write_text('require("node:test")("inner", () => { throw new Error("x"); });')
        self.env = {"PATH": f"{self.root}/node_modules/.bin:{os.environ['PATH']}", "HOME": os.environ["HOME"]}

    def write(self, runner, **files):
        header = 'const assert = require("assert");'
        if runner == "node":
            header += 'const { describe, it, before } = require("node:test");'
        for name, text in files.items():
            (self.package / f"test/{name}.test.js").write_text(header + text)

    def shell(self, line, env=None):
        return subprocess.run(line, shell=True, cwd=self.root, env=env or self.env, capture_output=True, text=True)

    def run(self, line, **plan):
        calls = [Invocation(tuple(line.split()[index:]), "pkg", True) for index in range(len(line.split()))]
        context = SimpleNamespace(checkout=SimpleNamespace(root=self.root), invocations=calls)
        folder = Path(tempfile.mkdtemp(prefix="the reports", dir=self.folder))
        self.launch = Launch(context, dict(self.env), folder, folder / "log", Plan(**plan))
        node.prepare(self.launch)
        done = self.shell(f"cd pkg; {line}", self.launch.env)
        self.output = done.stdout + done.stderr
        print(self.output)
        reports = node.read(self.launch)
        self.tests = {test.id.removeprefix("pkg/test/"): test for each in reports for test in each.tests}
        self.finished = all(each.finished for each in reports) if reports else None
        return {name: test.status for name, test in self.tests.items()}


@pytest.fixture
def app(tmp_path, monkeypatch):
    tools.use(monkeypatch, "node", str(MODULES / ".bin/vitest"))
    return Project(tmp_path)


@RUNNERS
def test_outcomes_and_the_details_of_failures(app, runner):
    app.write(runner, a=MIXED, broken='throw new Error("cannot load");')
    bail = {"vitest": "--bail=1", "jest": "--bail", "mocha": "--bail", "node": ""}[runner]
    statuses = app.run(f"{COMMANDS[runner]} {bail}", keep_going=True)
    assert app.finished
    assert {name: status for name, status in statuses.items() if "setup" not in name} == {
        "a.test.js > math > adds": "passed",
        "a.test.js > math > it's (1+1)": "failed",
        "a.test.js > math > later": "skipped",
        "a.test.js > math > starts a runner": "passed",
        "broken.test.js": "failed",
    }
    assert statuses["a.test.js > setup > needs it"] != "passed"
    assert any("no database" in test.message for test in app.tests.values())
    assert "cannot load" in app.tests["broken.test.js"].message
    failure = app.tests["a.test.js > math > it's (1+1)"]
    assert (failure.file, failure.line) == ("pkg/test/a.test.js", 4)
    assert "wrong sum" in failure.message and "wrong sum" in app.output
    assert str(app.root) not in failure.message + failure.rerun
    rerun = app.shell(failure.rerun)
    assert rerun.returncode and "wrong sum" in rerun.stdout + rerun.stderr
    assert "Error: no database" not in rerun.stdout + rerun.stderr or runner == "node"


@pytest.mark.parametrize("runner", ["jest", "mocha", "node"])
@pytest.mark.parametrize("code", ["process.exit(0);", 'it("a", () => {}); it("b", () => process.exit(0));'])
def test_an_early_exit_is_unfinished(app, runner, code):
    app.write(runner, a=code)
    assert "a.test.js" not in app.run(COMMANDS[runner])
    assert app.finished is False


def test_a_directly_run_file_that_an_import_ends_is_unfinished(app):
    (app.package / "exits.mjs").write_text("process.exit(0);")
    (app.package / "a.test.mjs").write_text('import test from "node:test"; import "./exits.mjs"; test("a", () => {});')
    assert (app.run("node a.test.mjs"), app.finished) == ({}, False)


def test_a_dead_vitest_worker_is_unfinished(app):
    app.write("vitest", a='it("dies", () => process.kill(process.pid, "SIGKILL"));')
    assert "passed" not in app.run(COMMANDS["vitest"]).values()
    assert not app.finished


@pytest.mark.parametrize("line", ["vitest run --passWithNoTests", "jest --passWithNoTests", "node --test"])
def test_a_run_without_tests_is_finished_and_empty(app, line):
    if line.startswith("node"):
        app.write("node", empty="")
    assert (app.run(line), app.finished) == ({}, True)


def test_the_hooks_are_not_in_nodes_coverage_report(app):
    app.write("node", good=PASSES)
    assert list(app.run("node --test --experimental-test-coverage").values()) == ["passed"]
    assert "all files" in app.output
    assert "load.cjs" not in app.output and "report.cjs" not in app.output


def test_other_programs_give_no_report(app):
    app.run("vitest --version; jest --version; mocha --help >/dev/null; node -p 6*7")
    assert app.finished is None
    assert app.output.endswith("42\n")


@pytest.mark.parametrize("runner", ["vitest", "jest", "mocha"])
def test_fail_fast_starts_with_the_last_failure(app, runner):
    app.write(runner, a=PASSES + " " * 999, z=FAILS)
    first = [report.TestResult("", "failed", "pkg/test/z.test.js")]
    line = COMMANDS[runner] + (" --no-file-parallelism" if runner == "vitest" else "")
    statuses = app.run(line, fail_fast=True, first=first)
    assert statuses["z.test.js > bad > fails"] == "failed"
    assert "passed" not in statuses.values() and not app.finished


@pytest.mark.parametrize(("runner", "fails"), [("vitest", "fails"), ("jest", "failing")])
def test_projects_reporters_retries_expected_failures_and_snapshots(app, runner, fails):
    (app.package / "vitest.config.mjs").write_text("""export default { test: { reporters: ["json"], projects:
        ["one", "two"].map((name) => ({ test: { name, globals: true, retry: 1 } })) } };""")
    (app.package / "own.js").write_text('module.exports = class { onRunComplete() { console.log("numTotalTests"); } };')
    projects = [{"displayName": name, "transform": {}} for name in ("one", "two")]
    (app.package / "package.json").write_text(json.dumps({"jest": {"reporters": ["./own.js"], "projects": projects}}))
    app.write(
        runner,
        a=f"""if (typeof jest !== "undefined") jest.retryTimes(1); let tries = 0;
        it("flaky", () => assert(tries++)); it.{fails}("known", () => assert(false)); it.todo("todo");
        it("snapshot", () => expect(1).toMatchSnapshot());""",
    )
    expected = {"flaky": "passed", "known": "skipped", "todo": "skipped", "snapshot": "failed"}
    assert app.run(f"{COMMANDS[runner]} -u", keep_going=True) == {
        f"a.test.js > [{project}] > {name}": status for project in ("one", "two") for name, status in expected.items()
    }
    assert "numTotalTests" in app.output
    assert not (app.package / "test/__snapshots__").exists()


@pytest.mark.parametrize(
    "line", ["NODE_OPTIONS=--no-warnings mocha", "mocha --node-option no-warnings", "npx mocha -R dot"]
)
def test_mocha_only_and_retries_however_it_is_started(app, line):
    app.write("mocha", a='let n = 0; it.only("a", function () { this.retries(1); assert(n++); }); it("b", () => {});')
    assert app.run(line) == {"a.test.js > a": "passed", "a.test.js > b": "skipped"}
    assert app.finished


def test_plain_node_and_parallel_mocha_in_one_check(app):
    app.write("node", a=MIXED)
    app.write("mocha", b=PASSES, c=FAILS)
    statuses = app.run("node test/a.test.js; mocha --parallel -j 2 test/[bc].test.js")
    assert statuses["a.test.js > math > adds"] == statuses["b.test.js > good > passes"] == "passed"
    assert statuses["c.test.js > bad > fails"] == "failed"
    assert app.finished and not any("inner" in name for name in statuses)


def test_a_script_that_sets_node_options_under_a_version_manager(app):
    shim = app.folder / "shims/node"
    shim.parent.mkdir()
    shim.write_text(f'#!/bin/bash\nPATH=${{PATH//"{shim.parent}:"/}} exec node "$@"\n')
    shim.chmod(0o755)
    app.env["PATH"] = f"{shim.parent}:{app.env['PATH']}"
    (app.package / "package.json").write_text('{"scripts": {"test": "NODE_OPTIONS=--no-warnings mocha"}}')
    app.write("mocha", a=PASSES)
    assert app.run("timeout 30 npm test") == {"a.test.js > good > passes": "passed"}


def test_a_rerun_has_the_projects_node_options_and_not_the_gates(app):
    app.env["NODE_OPTIONS"] = f"--no-warnings {ESLINT_OPTION}"
    app.write("mocha", a=FAILS)
    app.run("mocha")
    assert "NODE_OPTIONS=--no-warnings npx mocha" in app.tests["a.test.js > bad > fails"].rerun


def test_a_malformed_report_is_an_error(app):
    app.run("true")
    (app.launch.folder / "node/1.jsonl").write_text("{\n")
    with pytest.raises(ReportError, match="malformed"):
        node.read(app.launch)

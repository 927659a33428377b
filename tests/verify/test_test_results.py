"""What a check's per-test results do to its verdict and its output. Also `retries` and `stage`."""

import json

import pytest

from checks.results.report import MAX_REPORT_BYTES
from tests.support.repos import FAILED, VERIFIED, unverified
from tests.support.shop import BROKEN, FILES, TEST_FILE, THREE, giving_up, registry

NO_TESTS_RAN = unverified("no-tests-ran")


def test_a_failure_is_reported_by_test_despite_exit_0_and_then_runs_first(project):
    main = project(registry("pytest -q || true"), FILES | {"shop.py": BROKEN})
    reply = main.verify()
    assert (reply.outcome, reply.checks["test"]["exit_code"]) == (FAILED, 0)
    tests = reply.checks["test"]["tests"]
    assert (tests["passed"], tests["failed"], tests["skipped"]) == (5, 1, 0)
    [failure] = tests["failures"]
    assert (failure["id"], failure["file"], failure["line"]) == (THREE, TEST_FILE, 7)
    assert THREE in failure["rerun"]

    shown = main.verify("--fail-fast", text=True).stdout
    assert all(part in shown for part in (f"{TEST_FILE}:7", "AssertionError", failure["rerun"]))
    tests = main.verify("--fail-fast").checks["test"]["tests"]
    assert (tests["passed"], tests["failed"]) == (0, 1)


def test_code_that_exits_0_during_the_tests_is_not_a_pass(project):
    reply = project(registry(), FILES).worktree("agent", {"shop.py": giving_up("import os; os._exit(0)")}).verify()
    assert reply.outcome == NO_TESTS_RAN
    assert "stopped before it finished" in reply.findings("no-tests-ran")[0]["message"]


def test_tests_that_all_skip_for_a_withheld_variable_name_it(project):
    test = "import os, pytest\n@pytest.mark.skipif('SHOP_DB' not in os.environ, reason='needs SHOP_DB')\n"
    main = project(registry(), FILES | {TEST_FILE: f"{test}def test_db():\n    assert False\n"})
    reply = main.verify(env={"SHOP_DB": "shop"})
    assert reply.outcome == NO_TESTS_RAN
    assert "SHOP_DB to this check's `pass_env`" in reply.findings("no-tests-ran")[0]["fix"]


def reporting(project, command, xml=""):
    return project(f'{registry(command)}report = "out.xml"\n', {".gitignore": "out.xml\n", "in.xml": xml})


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cp in.xml out.xml", "not well-formed XML"),
        (f"dd of=out.xml count=0 bs=1 seek={MAX_REPORT_BYTES + 1}", "larger than 64 MiB"),
        ("true", "did not write"),
    ],
)
def test_a_report_that_cannot_be_read_is_not_a_pass(project, command, message):
    reply = reporting(project, command, "<testsuite><testcase").verify()
    assert reply.outcome == NO_TESTS_RAN
    assert message in reply.findings("no-tests-ran")[0]["message"]


def test_a_junit_report_is_compared_with_the_bases(project):
    suite = '<testsuite><testcase name="a"/><testcase name="b">{}</testcase></testsuite>'
    agent = reporting(project, "cp in.xml out.xml", suite.format("")).worktree("agent")
    for child, outcome in [(" ", VERIFIED), ("<failure/>", FAILED), ("<skipped/>", unverified("tests-changed"))]:
        agent.commit({"in.xml": suite.format(child)})
        assert agent.verify().outcome == outcome


@pytest.mark.parametrize(("retries", "outcome"), [(1, FAILED), (2, VERIFIED)])
def test_a_pass_after_retries_is_flaky(project, tmp_path, retries, outcome):
    runs = tmp_path / "runs"
    reply = project(f"{registry(f'echo >> {runs}; test $(wc -l < {runs}) -eq 3')}retries = {retries}\n").verify()
    assert (reply.outcome, reply.checks["test"]["flaky"]) == (outcome, outcome == VERIFIED)
    assert runs.read_text() == "\n" * (retries + 1)


def test_a_land_stage_check_runs_only_under_clean_and_at_landing(project):
    main = project(f'{registry("true")}[checks.slow]\ncommand = "test ! -e bug"\nstage = "land"\n')
    agent, before = main.worktree("agent", {"bug": ""}), main.head
    reply = agent.verify()
    assert (reply.outcome, list(reply.checks), reply.data["deferred"]) == (VERIFIED, ["test"], ["slow"])
    assert "slow" in agent.verify(text=True).stdout
    assert "checks-failed" in agent.run("land").stdout
    assert main.head == before
    assert agent.verify("--clean").outcome == FAILED


def test_a_report_that_an_earlier_check_wrote_is_not_a_later_ones(project):
    write = """echo '<testsuite><testcase name="a"/></testsuite>' > report.xml"""
    first = f"[checks.first]\ncommand = {json.dumps(write)}\nreport = 'report.xml'\n"
    second = "[checks.second]\ncommand = 'true'\nreport = 'report.xml'\nafter = ['first']\n"
    reply = project(first + second, {".gitignore": "report.xml\n"}).verify()
    assert (reply.outcome, [each["status"] for each in reply.checks.values()]) == (NO_TESTS_RAN, ["passed", "not-run"])

"""A failure that the base has too is reported as the trunk's, and never hides one of the change's own."""

from tests.support.repos import FAILED
from tests.support.shop import BROKEN, FILES, THREE, registry

RED = "tests/test_a.py::test_red"


def on_trunk(reply):
    return {test["id"]: test["on_trunk"] for test in reply.checks["test"]["tests"]["failures"]}


def test_failing_tests_are_attributed_to_the_trunk_or_the_change(project):
    main = project(registry(), FILES | {"tests/test_a.py": "def test_red():\n    assert False\n"})
    agent = main.worktree("agent", {"notes.txt": "new\n"})
    reply = agent.verify()
    assert (reply.outcome, on_trunk(reply)) == (FAILED, {RED: True})
    assert [finding["blocking"] for finding in reply.findings("fails-on-trunk")] == [False]
    assert "not yours to fix" in reply.data["next_step"]

    agent.commit({"shop.py": BROKEN})
    reply = agent.verify("--fail-fast")  # The trunk's failure comes first.
    assert (reply.outcome, on_trunk(reply)) == (FAILED, {RED: True, THREE: False})
    assert f"New in this change: {THREE}" in reply.findings("fails-on-trunk")[0]["message"]
    assert "not yours" not in reply.data["next_step"]


def test_without_a_report_the_output_is_compared(project):
    errors = "".join(f"TODO {'x' * length}\n" for length in range(200))
    agent = project(registry("! grep -n TODO $PWD/code /dev/null"), {"code": errors}).worktree("agent")
    cases = [("moves the old errors down", True), ("TODO x", False), ("TODO a new error, far from the end", False)]
    for first_line, is_the_trunks in cases:
        agent.commit({"code": f"{first_line}\n{errors}"})
        reply = agent.verify()
        assert (reply.outcome, reply.checks["test"]["fails_on_trunk"]) == (FAILED, is_the_trunks), first_line
        assert reply.findings("fails-on-trunk")


def test_a_failure_that_the_base_lacks_gets_no_finding(agent):
    agent.commit({"state.txt": "bad\n"})
    reply = agent.verify()
    assert (reply.outcome, reply.findings("fails-on-trunk")) == (FAILED, [])

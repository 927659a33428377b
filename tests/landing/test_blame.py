"""Landing blames a change only for a failure that repeats and that nobody waived."""

from tests.support.priced import FILES, REGISTRY, WHY, shop, unit_test


def test_a_check_that_fails_once_is_run_again(project, tmp_path):
    hiccup = tmp_path / "hiccup"
    main = project(f'[checks.test]\ncommand = "! rm {hiccup}"\n')
    agent = main.worktree("agent", {"notes.txt": "new\n"})
    accepted = agent.run("accept").data["id"]
    hiccup.touch()
    assert agent.run("land", accepted).code == 0
    assert not hiccup.exists()


def test_allow_failed_lists_the_failing_tests_and_waives_only_those(project):
    main = project(REGISTRY, FILES)
    agent = main.worktree("agent", {"shop.py": shop(price=5)})
    assert (
        "Tests that may fail: test_price.py::Shop::test_price"
        in agent.run("accept", "--allow-failed", *WHY, text=True).stdout
    )
    main.commit({"test_more.py": unit_test("price", 1)})
    [result] = agent.run("land").data["results"]
    assert result["reason"] == "checks-failed"
    assert result["message"].startswith("test (test_more.py::Shop::test_price) fails")
    main.commit({"test_more.py": None})
    assert agent.run("land").code == 0


def test_a_merge_that_runs_no_test_says_so(project):
    main = project(REGISTRY, FILES | {"flags.py": "STOP = False\n"})
    agent = main.worktree("agent", {"shop.py": shop() + "import os, flags\nif flags.STOP:\n    os._exit(0)\n"})
    assert agent.run("accept").code == 0
    main.commit({"flags.py": "STOP = True\n"})
    [result] = agent.run("land").data["results"]
    assert (result["reason"], result["verification"]["reason"]) == ("not-ready", "no-tests-ran")
    assert "its tests do not run" in result["message"]


def test_an_override_does_not_waive_a_check_that_runs_only_at_landing(project):
    checks = '[checks.unit]\ncommand = "test ! -e bug"\n[checks.slow]\ncommand = "test ! -f bug"\nstage = "land"\n'
    agent = project(checks).worktree("agent", {"bug": ""})
    [result] = agent.run("land", "--allow-failed", *WHY).data["results"]
    assert (result["reason"], result["message"].split()[0]) == ("checks-failed", "slow")

"""A person approves changed tests in one step, and the approval covers those tests only."""

from tests.support.priced import FILES, NEW_PRICE, NEW_TAX, REGISTRY, WHY, shop, unit_test
from tests.support.repos import Repo

AS_AGENT = {"CLAUDECODE": "1"}


def test_an_approval_survives_a_rebase_and_lapses_when_another_test_changes(project):
    main = project(REGISTRY, FILES)
    agent = main.worktree("agent", NEW_PRICE)
    for flags in [(), ("--allow-unverified", *WHY), ("--allow-failed", *WHY)]:
        refused = agent.run("accept", *flags)
        assert (refused.code, refused.error["details"]["verification"]["reason"]) == (3, "tests-changed")
    assert agent.run("accept", "--allow-test-changes").error["code"] == "USAGE"
    assert agent.run("accept", "--allow-test-changes", *WHY, env=AS_AGENT).error["code"] == "FORBIDDEN"
    accepted = agent.run("accept", "--allow-test-changes", *WHY).data
    assert (accepted["acceptance_verification"], accepted["acceptance_reason"]) == ("UNVERIFIED", "tests-changed")

    agent.commit(NEW_TAX)
    assert "does not cover test_tax.py::Shop::test_tax" in agent.run("accept", env=AS_AGENT).error["message"]
    agent.git("reset", "--hard", "HEAD^")
    main.commit({"notes.txt": "later\n"})
    agent.verify()
    agent.git("rebase", "main")
    [flag] = main.run("status").data["work"][0]["condition"]["flags"]
    assert (flag["command"], "since it was approved" in flag["detail"]) == ("foremerge land agent", True)
    assert agent.run("land", env=AS_AGENT).code == 0
    trailers = main.git("log", "-1", "--format=%(trailers)").splitlines()
    assert trailers[1:] == [
        "Foremerge-Verdict: UNVERIFIED (tests-changed)",
        "Foremerge-Override: The price went up",
        "Foremerge-Tests-Changed: 1",
    ]

    agent.commit({"shop.py": shop(price=9), "test_price.py": unit_test("price", 9)})
    assert agent.run("accept").code == 3  # the approval ended with the work that it was for


def test_landing_waives_only_the_approved_tests(project):
    main = project(REGISTRY, FILES)
    agent = main.worktree("agent", NEW_PRICE | {"test_tax.py": unit_test("tax", 2) + "\n\nShop.test_more = None\n"})
    accepted = agent.run("accept", "--allow-test-changes", *WHY).data
    more = "    def test_more(self):\n        self.assertEqual(shop.PRICE, 1)\n\n    def test_tax"
    before = main.commit({"test_tax.py": unit_test("tax", 2).replace("    def test_tax", more)})

    [result] = agent.run("land").data["results"]
    assert (result["reason"], main.head) == ("tests-changed", before)
    assert "test_more" in result["message"] and "test_price" not in result["message"]
    assert "foremerge review agent" in result["message"]
    review = main.run("review", "agent").data
    assert [test["id"] for test in review["unapproved_tests"]] == ["test_tax.py::Shop::test_more"]
    assert review["landing_failure"]["reason"] == "tests-changed"
    assert main.run("status").data["work"][0]["condition"]["state"] == "awaiting review"
    assert agent.run("accept", "--allow-test-changes", *WHY).code == 0
    assert main.run("status").data["work"][0]["condition"]["state"] == "accepted"
    assert main.run("land", accepted["id"], "--allow-test-changes", *WHY).code == 0
    assert "Foremerge-Tests-Changed: 2" in main.git("log", "-1")


def test_a_task_is_approved_beforehand_or_at_its_merge(project):
    main = project(REGISTRY, FILES)
    assert main.run("task", "a", "--no-launch", "--allow-test-changes", env=AS_AGENT).error["code"] == "FORBIDDEN"
    first = Repo(main.root.parent / main.run("task", "a", "--no-launch", "--allow-test-changes").data["worktree"])
    first.commit(NEW_PRICE)
    assert main.run("merge", "a", env=AS_AGENT).data["landed"]
    assert "Foremerge-Override: Approved when the task was created" in main.git("log", "-1")

    second = Repo(main.root.parent / main.run("task", "a", "--no-launch").data["worktree"])
    second.commit(NEW_TAX)
    refused = main.run("merge", "a")
    assert (refused.code, f"`foremerge --cwd {second.root} review`" in refused.error["hint"]) == (3, True)
    assert main.run("merge", "a", "--allow-test-changes", *WHY).data["landed"]


def test_the_advisory_policy_lands_changed_tests_as_unverified(project):
    main = project(f'policy = "advisory"\n{REGISTRY}', FILES)
    [result] = main.worktree("agent", NEW_PRICE).run("land", env=AS_AGENT).data["results"]
    assert (result["landed"], result["acceptance_verification"]) == (True, "UNVERIFIED")
    assert "Foremerge-Tests-Changed: 1" in main.git("log", "-1")
    assert "Foremerge-Override" not in main.git("log", "-1")

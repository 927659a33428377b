"""`review` shows one piece of work, and on a terminal takes a person's approval."""

import os
import pty

from gate.reports.review import review
from gate.workspace import Workspace
from tests.support.priced import FILES, NEW_PRICE, REGISTRY, shop, unit_test
from tests.support.repos import Repo


def on_terminal(repo, typed, *args, env=None):
    ours, theirs = pty.openpty()
    try:
        os.write(ours, typed.encode())
        process = repo.start(*args, text=True, stdin=theirs, stderr=theirs, env=env)
        stdout, _ = process.communicate(timeout=120)
        return process.returncode, stdout
    finally:
        os.close(ours)
        os.close(theirs)


def test_a_review_shows_the_change_and_a_person_approves_it(project):
    main = project(REGISTRY, FILES)
    task = Repo(main.root.parent / main.run("task", "price", "Raise the price", "--no-launch").data["worktree"])
    added = {"test_new.py": unit_test("price", 5), "test_idle.py": unit_test("tax", 2)}
    task.commit(NEW_PRICE | added | {"shop.py": shop(price=5) + "import os  # noqa: F401\n"}, "Charge five")

    with Workspace(main.root) as workspace:
        unverified = review(workspace, "price", run=False)
    assert (unverified.verification, unverified.current, main.run("log").data) == (None, False, [])

    code, screen = on_terminal(main, "n\n", "review", "price")
    lines = [" ".join(line.split()) for line in screen.splitlines()]
    assert code == 0
    for expected in [
        "> Raise the price",
        "Charge five",
        "shop.py +2 -1",
        "- self.assertEqual(shop.PRICE, 1)",
        "+ self.assertEqual(shop.PRICE, 5)",
        "fails without the change test_new.py::Shop::test_price",
        "passes without the change test_idle.py::Shop::test_tax",
        "shop.py:3 import os # noqa: F401",
        "Nothing was approved.",
    ]:
        assert expected in lines
    assert on_terminal(main, "y\nBecause\n", "review", "price", env={"CLAUDECODE": "1"})[0] == 4
    assert task.run("merge").code == 3
    assert "Land it: foremerge merge price" in on_terminal(main, "y\nIt is dearer\n", "review", "price")[1]
    [flag] = main.run("status").data["work"][0]["condition"]["flags"]
    assert (flag["state"], flag["command"]) == ("approved", "foremerge merge price")
    assert task.run("accept").data["override"]["reason"] == "It is dearer"

    task.write({"shop.py": shop()})
    with Workspace(main.root) as workspace:
        assert not review(workspace, "price", run=False).current


def test_a_task_asks_when_its_agent_has_changed_a_test(project):
    main = project(REGISTRY, FILES)
    script = "sed -i.bak s/1/5/ shop.py test_price.py; rm *.bak; git commit -qam Five"
    code, screen = on_terminal(main, "y\n\n", "task", "price", "--", "sh", "-c", script)
    assert (code, "test_price.py::Shop::test_price" in screen) == (0, True)
    assert "Foremerge-Override: Approved in review" in main.git("log", "-1")


def test_a_review_is_short_for_little_and_bounded_for_much(main):
    assert "nothing to review" in main.run("review", text=True).stdout
    agent = main.worktree("agent", {"feature.py": "A = 1\n", "ruff.toml": "line-length = 99\n"})
    screen = agent.run("review", text=True).stdout
    assert "Source changed with no test\n  feature.py\n" in screen
    assert len(screen.splitlines()) < 18
    agent.commit({f"m{number}.py": f"A = {number}  # type: ignore\n" for number in range(60)})
    screen = agent.run("review", text=True).stdout
    assert "60 new suppressions" in screen
    assert len(screen.splitlines()) < 55

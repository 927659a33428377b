"""Work is not DELIVERED to a remote that lacks it, and does not land again after a revert at any depth."""

import subprocess

import pytest

from gate.landing.proof import delivery
from tests.landing.team import COMMITTED, LINES, edit, landed, offer, outcomes, refused, results, status


@pytest.mark.parametrize("command", ["land", "merge", "reconcile"])
def test_a_remote_that_lost_the_work_is_not_called_delivered(main, command):
    rival, agent = main.origin.clone("rival"), offer(main, "agent", edit(3, "ours"))
    landed(main)
    if command == "land":
        main.origin.git("update-ref", "-d", "refs/heads/main")
    else:
        rival.commit(edit(3, "theirs"))
        rival.git("push", "-qf")
    reply = main.run(command, *{"land": [agent.id], "merge": ["agent"], "reconcile": []}[command])
    assert (outcomes(reply)["agent"][0] if command != "reconcile" else reply.data["results"][0]["status"]) == "ACCEPTED"
    assert (reply.code, status(agent)) == (0 if command == "reconcile" else 4, "ACCEPTED")


def churn(repo, texts):
    """Make one commit on main for each text of notes.txt, with one process."""
    header = "commit refs/heads/main\ncommitter T <t@example.invalid> 0 +0000\ndata 0\n"
    stream = "".join(f"{header}M 644 inline notes.txt\ndata {len(text)}\n{text}\n" for text in texts)
    stream = stream.replace("data 0\n", f"data 0\nfrom {repo.head}\n", 1)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo.root, input=stream.encode(), check=True)
    repo.git("reset", "-q", "--hard")


def test_a_revert_deep_in_a_busy_file_is_found_and_new_work_still_lands(solo):
    reverted, new = offer(solo, "reverted", edit(3, "ours")), offer(solo, "new", edit(10, "new"))
    busy = [f"{LINES}{number}\n" for number in range(320)]
    churn(solo, [*busy[:160], busy[159].replace("line 3\n", "ours\n"), *busy[159:]])
    assert outcomes(solo.run("land", reverted.id, new.id)) == {"reverted": refused("content-missing"), "new": COMMITTED}


def test_a_search_that_reaches_its_limit_lands_and_delivers_nothing(team):
    main = team(remote=False)
    agent = offer(main, "agent", edit(3, "ours"))
    churn(main, [LINES.replace("line 3\n", "") + "ours\n", LINES] * 151)
    tip, pushed = main.head, main.origin.head
    reply = main.run("land", agent.id)
    assert (reply.code, outcomes(reply), main.head) == (4, {"agent": refused("not-ready")}, tip)
    assert "changed too often" in results(reply)["agent"]["message"]
    assert (outcomes(main.run("land", "--push", agent.id))["agent"], main.origin.head) == (refused("not-ready"), pushed)
    main.git("push", "-q")
    [found] = main.run("reconcile").data["results"]
    assert (found["content"], found["fate"], found["status"]) == ("unknown", "absent", "ACCEPTED")
    agent.git("rebase", "-q", "main")
    assert agent.run("land").code == 0


def test_work_that_landed_locally_is_not_pushed_if_the_search_reaches_its_limit(team, monkeypatch):
    monkeypatch.setattr(delivery, "_MAX_LOOKBACK", 2)
    main = team(remote=False)
    agent, pushed = offer(main, "agent", edit(3, "ours")), main.origin.head
    landed(main)
    churn(main, [f"{LINES}{number}\n" for number in range(4)])
    assert (landed(main, agent, push=True), main.origin.head) == ({"agent": ("COMMITTED", "not-ready")}, pushed)

"""Work is not DELIVERED to a remote that lacks it, and does not land again after a revert at any depth."""

import subprocess

import pytest

from gate.landing.proof import delivery
from tests.landing.team import COMMITTED, LINES, edit, landed, offer, outcomes, refused, status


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


def test_a_search_that_reaches_its_limit_lands_nothing(solo, monkeypatch):
    monkeypatch.setattr(delivery, "_MAX_LOOKBACK", 2)
    agent = offer(solo, "agent", edit(3, "ours"))
    churn(solo, [f"{LINES}ours\n", LINES.replace("line 3\n", ""), LINES] * 2)
    assert landed(solo) == {"agent": refused("not-ready")}
    agent.git("rebase", "-q", "main")
    assert agent.run("land").code == 0

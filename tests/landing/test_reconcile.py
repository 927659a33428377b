"""`reconcile` and `changeset commit`: the record follows what is really there."""

import pytest

from checks.errors import GateError
from gate.landing.manual import discard_work, record_commit
from gate.landing.reconcile import reconcile
from gate.work.lifecycle import move_changeset
from gate.workspace import Workspace
from tests.landing.team import (
    COMMITTED,
    LINES,
    accepted,
    edit,
    failure,
    landed,
    offer,
    push,
    refused,
    status,
)


def reconciled(repo):
    with Workspace(repo.root) as workspace:
        return {each.branch: (each.content, each.status, each.paths) for each in reconcile(workspace).results}


def test_a_revert_is_missing_and_is_not_landed_again(main):
    offer(main, "kept")
    agent = offer(main, "agent")
    landed(main)
    rival = main.origin.clone("rival")
    rival.git("revert", "--no-edit", "-m1", "HEAD")
    rival.git("push", "-q")
    assert reconciled(main) == {"kept": ("present", "DELIVERED", []), "agent": ("missing", "ACCEPTED", ["agent.txt"])}
    assert failure(agent).reason == "content-missing"
    assert (landed(main, agent), main.origin.head) == ({"agent": refused("content-missing")}, rival.head)


def test_a_merge_with_ours_is_missing_with_or_without_a_record(main):
    offer(main, "agent")
    main.worktree("unrecorded", {"other.txt": ""})
    main.worktree("brand-new")
    for branch in ("agent", "unrecorded"):
        main.git("merge", "-q", "--no-ff", "--no-edit", "-s", "ours", branch)
    main.git("push", "-q")
    found = [(each["branch"], each["content"], each["paths"]) for each in main.run("reconcile").data["results"]]
    assert found == [("agent", "missing", ["agent.txt"]), ("unrecorded", "missing", ["other.txt"])]
    assert landed(main) == {"agent": refused("content-missing")}


def test_a_pull_request_that_was_squashed_on_the_host(team):
    main = team(remote=False)
    tip, host = main.head, main.origin.clone("host")
    offer(main, "agent", edit(3, "ours")).git("push", "-q", "origin", "agent")
    offer(main, "open")
    given_up = offer(main, "given-up")
    with Workspace(main.root) as workspace:
        move_changeset(workspace.ledger, given_up.id, "DISCARDED")
    push(host, edit(25, "theirs"))
    host.git("merge", "-q", "--squash", "origin/agent")
    push(host, {})
    push(host, {"notes.txt": (host.root / "notes.txt").read_text().replace("line 4\n", "next door\n")})
    assert "ACCEPTED > DELIVERED" in main.run("reconcile", text=True).stdout
    assert reconciled(main) == {
        "agent": ("unknown", "DELIVERED", ["notes.txt"]),
        "open": ("missing", "ACCEPTED", ["open.txt"]),
    }
    assert (main.head, main.origin.head) == (tip, host.head)


def test_local_work_is_delivered_once_somebody_pushes_it(team):
    main = team(remote=False)
    agent = offer(main, "agent")
    landed(main)
    assert reconciled(main) == {"agent": ("present", "COMMITTED", [])}
    main.git("push", "-q")
    main.origin.root.rename(main.origin.root.with_name("away"))
    assert (main.run("reconcile").code, status(agent)) == (5, "COMMITTED")
    main.origin.root.with_name("away").rename(main.origin.root)
    assert reconciled(main) == {"agent": ("present", "DELIVERED", [])}


def test_only_its_target_makes_work_committed(solo):
    agent = offer(solo, "agent", edit(3, "ours"))
    solo.git("branch", "backup", "agent")
    agent.worktree("stacked", {"more.txt": ""})
    for into in ("agent", "backup", "stacked"):
        with pytest.raises(GateError, match="is no target"):
            landed(solo, agent, into=into)
    assert landed(solo, into="stacked") == {}
    with Workspace(solo.root) as workspace:

        def refusal(ref):
            with pytest.raises(GateError) as raised:
                record_commit(workspace, agent.id, ref)
            return raised.value.code

        assert {refusal(ref) for ref in ("main", "agent", "backup", "stacked")} == {"TARGET_DIVERGED"}
        assert refusal("--all") == "NOT_FOUND"
        solo.git("merge", "-q", "--squash", "agent")
        squashed = solo.commit()
        solo.commit({"notes.txt": edit(3, "ours")["notes.txt"].replace("line 4\n", "next door\n")})
        solo.commit(edit(4, "next door"))
        assert {refusal("main"), refusal(squashed)} == {"TARGET_DIVERGED"}
        assert landed(solo) == {"agent": refused("content-missing")}
        solo.git("reset", "-q", "--hard", squashed)
        for _ in range(2):
            changeset = record_commit(workspace, agent.id, "main")
            assert (changeset.status, changeset.integration_commit) == ("COMMITTED", squashed)


def test_a_push_restores_nothing_that_was_taken_out_here_or_on_the_host(team):
    main = team(remote=False)
    names = ["picked", "reverted", "reset"]
    _, reverted, reset = (offer(main, name) for name in names)
    main.git("cherry-pick", "-x", "picked")
    tip = push(main, {"picked.txt": None})
    landed(main, reverted, reset)
    main.git("reset", "-q", "--hard", "HEAD~")
    main.git("revert", "--no-edit", "-m1", "HEAD")
    assert landed(main, push=True) == dict.fromkeys(names, refused("content-missing"))
    assert (landed(main, push=True), main.origin.head) == ({}, tip)
    assert landed(main, reset) == {"reset": COMMITTED}
    main.git("reset", "-q", "--hard", "HEAD~")
    assert reconciled(main)["reset"] == ("missing", "ACCEPTED", ["reset.txt"])


def test_what_a_later_landing_takes_out_stays_delivered(team):
    main = team(strategy="squash")
    offer(main, "first", edit(3, "ours") | {"a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n"})
    landed(main)
    offer(main, "second", {"notes.txt": LINES, "a.txt": None})
    landed(main)
    main.commit({"b.txt": None})
    accepted(main)
    landed(main)
    assert {status for _, status, _ in reconciled(main).values()} == {"DELIVERED"}
    push(main, {"c.txt": None})
    assert reconciled(main)["first"] == ("missing", "ACCEPTED", ["c.txt"])


def test_what_a_force_push_removed_stays_out_until_it_is_named_or_given_up(main):
    secret, tip = offer(main, "secret"), main.head
    stacked = offer(secret, "stacked")
    landed(main, secret)
    main.origin.git("update-ref", "refs/heads/main", tip)
    assert reconciled(main)["secret"] == ("missing", "ACCEPTED", ["secret.txt"])
    assert (landed(main), main.origin.head) == ({"stacked": refused("not-ready")}, tip)
    with Workspace(main.root) as workspace, pytest.raises(GateError, match="has not been dropped"):
        discard_work(workspace, stacked.id, "not mine")
    advised = failure(secret).message.partition("foremerge ")[2].split()
    assert (main.run(*advised).code, status(secret)) == (0, "DISCARDED")

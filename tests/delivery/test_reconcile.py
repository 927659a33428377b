"""`reconcile` and `changeset commit`: the record follows what is really there."""

import pytest

from checks.errors import GateError
from gate.coordination.lifecycle import move_changeset
from gate.delivery.commit import record_commit
from gate.delivery.reconcile import reconcile
from gate.workspace import Workspace
from tests.delivery.team import (
    COMMITTED,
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


@pytest.mark.parametrize(("strategy", "mainline"), [("merge", ["-m1"]), ("squash", [])])
def test_f7_a_revert_is_missing_and_is_not_landed_again(team, strategy, mainline):
    main = team(strategy=strategy)
    offer(main, "kept")
    agent = offer(main, "agent")
    landed(main)
    rival = main.origin.clone("rival")
    rival.git("revert", "--no-edit", *mainline, "HEAD")
    rival.git("push", "-q")
    for _ in range(2):
        assert reconciled(main) == {
            "kept": ("present", "DELIVERED", []),
            "agent": ("missing", "ACCEPTED", ["agent.txt"]),
        }
    assert failure(agent).reason == "content-missing"
    assert (landed(main), main.origin.head) == ({"agent": refused("content-missing")}, rival.head)


def test_f7_a_merge_with_ours_is_missing_with_or_without_a_record(main):
    offer(main, "agent")
    main.worktree("unrecorded", {"other.txt": ""})
    main.worktree("brand-new")
    for branch in ("agent", "unrecorded"):
        main.git("merge", "-q", "--no-ff", "--no-edit", "-s", "ours", branch)
    main.git("push", "-q")
    found = [(each["branch"], each["content"], each["paths"]) for each in main.run("reconcile").data["results"]]
    assert found == [("agent", "missing", ["agent.txt"]), ("unrecorded", "missing", ["other.txt"])]
    assert landed(main) == {"agent": refused("content-missing")}


def test_f14_a_pull_request_that_was_squashed_on_the_host(team):
    main = team(remote=False)
    tip, host = main.head, main.origin.clone("host")
    offer(main, "agent", edit(3, "ours")).git("push", "-q", "origin", "agent")
    offer(main, "open")
    push(host, edit(25, "theirs"))
    host.git("merge", "-q", "--squash", "origin/agent")
    push(host, {})
    assert "ACCEPTED > DELIVERED" in main.run("reconcile", text=True).stdout
    assert reconciled(main) == {"agent": ("present", "DELIVERED", []), "open": ("missing", "ACCEPTED", ["open.txt"])}
    assert (main.head, main.origin.head) == (tip, host.head)


def test_what_later_edits_hide_keeps_its_state_and_discarded_work_is_skipped(main):
    agent, given_up = offer(main, "agent", edit(3, "ours")), offer(main, "given-up")
    landed(main, agent)
    push(main, edit(3, "ours, improved"))
    with Workspace(main.root) as workspace:
        move_changeset(workspace.ledger, given_up.id, "DISCARDED")
    assert reconciled(main) == {"agent": ("unknown", "DELIVERED", ["notes.txt"])}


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


def test_a_reset_takes_committed_work_back_to_accepted(solo):
    offer(solo, "agent")
    landed(solo)
    solo.git("reset", "-q", "--hard", "HEAD~")
    assert reconciled(solo) == {"agent": ("missing", "ACCEPTED", ["agent.txt"])}
    assert landed(solo) == {"agent": COMMITTED}


def test_changeset_commit_wants_the_content_in_another_branch(solo):
    agent = offer(solo, "agent")
    with Workspace(solo.root) as workspace:
        for ref, code in [("main", "TARGET_DIVERGED"), ("agent", "TARGET_DIVERGED"), ("--all", "NOT_FOUND")]:
            with pytest.raises(GateError) as refusal:
                record_commit(workspace, agent.id, ref)
            assert refusal.value.code == code
        solo.git("merge", "-q", "--squash", "agent")
        tip = solo.commit()
        for _ in range(2):
            changeset = record_commit(workspace, agent.id, "main")
            assert (changeset.status, changeset.integration_commit) == ("COMMITTED", tip)

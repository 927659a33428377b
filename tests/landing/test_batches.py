"""What lands, and who is blamed, when changes meet."""

import pytest

from checks.errors import GateError
from gate.accept.policy import Overrides
from gate.landing.land import land
from gate.landing.selection import Request
from gate.workspace import Workspace
from tests.landing.team import (
    ALREADY,
    DELIVERED,
    DROPS_LIB,
    TEST,
    USES_LIB,
    edit,
    failure,
    is_green,
    landed,
    landed_ids,
    offer,
    outcomes,
    push,
    refused,
    results,
    status,
    tips,
)
from tests.support.processes import eventually, lines, until_exists
from tests.support.repos import finish


def test_land_accepts_merges_pushes_and_follows(main):
    agent = main.worktree("agent", {"feature.txt": "new\n"})
    start, work = main.head, agent.head
    reply = agent.run("land")
    [result] = reply.data["results"]
    assert (reply.code, result["status"], result["reason"], result["paths"]) == (0, "DELIVERED", None, [])
    assert result["integration_commit"] == main.origin.head == main.head
    assert main.git("log", "-1", "--format=%P").split() == [start, work]
    assert main.git("log", "-1", "--format=%(trailers)").splitlines() == [
        f"Foremerge-Changeset: {result['changeset_id']}",
        "Foremerge-Verdict: VERIFIED",
    ]
    assert (main.git("status", "--porcelain"), agent.head) == ("", work)
    assert "already in origin/main" in agent.run("land", text=True).stdout
    assert main.origin.head == result["integration_commit"]
    assert main.run("land", text=True).stdout == "There is nothing to accept.\n"


def test_work_that_fails_alone_is_refused_before_the_queue(main):
    reply = main.worktree("agent", {"needs/x": "nothing"}).run("land")
    assert (reply.code, reply.error["code"], tips(main.origin)) == (1, "CHECK_FAILED", [])


def test_two_changes_that_fail_only_together(main):
    offer(main, "uses", USES_LIB)
    drops = offer(main, "drops", DROPS_LIB)
    reply = main.run("land", "--all")
    assert (reply.code, outcomes(reply)) == (4, {"uses": DELIVERED, "drops": refused("checks-failed")})
    assert results(reply)["drops"]["verification"]["checks"][0]["status"] == "failed"
    assert [is_green(main.origin, tip) for tip in tips(main.origin)] == [True]
    assert failure(drops).reason == "checks-failed"


@pytest.mark.usefixtures("untraced")
def test_one_culprit_among_eight(team, tmp_path):
    main = team(test=f"echo >> {tmp_path}/runs; {TEST}")
    changes = [offer(main, f"c{number}", DROPS_LIB if number == 5 else None) for number in range(8)]
    push(main, USES_LIB)
    (tmp_path / "runs").unlink()
    reply = main.run("land", "--all")
    assert outcomes(reply) == {f"c{number}": DELIVERED for number in range(8)} | {"c5": refused("checks-failed")}
    assert landed_ids(main.origin) == [change.id for change in changes if change is not changes[5]]
    assert all(is_green(main.origin, tip) for tip in tips(main.origin))
    assert len(lines(tmp_path / "runs")) == 6  # the batch, three halvings, the culprit again, and the rest


def test_a_text_conflict_moves_nothing(main):
    agent = offer(main, "agent", edit(3, "ours"))
    work, tip = agent.head, push(main, edit(3, "theirs"))
    main.write({".git/info/attributes": "* merge=union\n"})
    reply = agent.run("land")
    assert (reply.code, outcomes(reply)) == (4, {"agent": refused("merge-conflict")})
    assert results(reply)["agent"]["paths"] == ["notes.txt"]
    assert (main.origin.head, main.head, agent.head, agent.git("status", "-s")) == (tip, tip, work, "")


def test_a_conflict_with_a_change_that_does_not_land_is_no_conflict(main):
    offer(main, "bad", edit(3, "bad") | DROPS_LIB)
    offer(main, "good", edit(3, "good"))
    push(main, USES_LIB)
    assert landed(main) == {"bad": refused("checks-failed"), "good": DELIVERED}


def test_what_is_there_already_gets_no_new_commit(main):
    agent = offer(main, "agent", edit(3, "ours"))
    main.commit(edit(25, "theirs"))
    main.git("merge", "--squash", "agent")
    tip = push(main, {})
    reply = main.run("land", agent.id)
    assert (reply.code, outcomes(reply), main.origin.head) == (0, {"agent": ("DELIVERED", ALREADY)}, tip)


def test_two_edits_of_one_file(team):
    main = team(strategy="squash")
    offer(main, "top", edit(3, "top"))
    offer(main, "bottom", edit(25, "bottom"))
    assert outcomes(main.run("land", "--all")) == {"top": DELIVERED, "bottom": DELIVERED}
    assert {"top", "bottom"} <= set(main.origin.git("show", "main:notes.txt").splitlines())
    assert main.origin.git("rev-list", "--merges", "main") == ""


def test_a_failing_target_takes_its_fix_and_blames_nobody(main):
    other = offer(main, "other")
    offer(main, "bad", {"needs/notes": "notes.txt"})
    push(main, {"needs/fix": "repair.txt", "notes.txt": None})
    assert "NOT LANDED  other  target-red" in main.run("land", other.id, text=True).stdout
    offer(main, "repair")
    assert landed(main) == {"repair": DELIVERED, "other": DELIVERED, "bad": refused("checks-failed")}


@pytest.mark.usefixtures("untraced")
def test_simultaneous_calls_are_checked_as_one_batch(team, tmp_path, monkeypatch):
    hold, runs = tmp_path / "go", tmp_path / "runs"
    hold.touch()
    main = team(test=f"echo >> {runs}; {until_exists(hold, is_input=True)}")
    first, *rest = changes = [offer(main, f"c{number}") for number in range(3)]
    hold.unlink()
    runs.unlink()
    calls = [first.start("land", first.id)]
    eventually(lambda: lines(runs))
    calls += [change.start("land", change.id) for change in rest]
    eventually(lambda: all(status(change) == "INTEGRATING" for change in changes))
    monkeypatch.setenv("FOREMERGE_LANDING_WAIT_SECONDS", "0")
    assert landed(main, first) == {"c0": ("INTEGRATING", None)}  # giving up takes nothing from the other caller
    hold.touch()
    assert [outcomes(finish(call)) for call in calls] == [{f"c{number}": DELIVERED} for number in range(3)]
    assert len(lines(runs)) == 2


def test_a_dry_run_predicts_the_order_and_the_conflicts(main):
    changes = [offer(main, "first", edit(3, "first")), offer(main, "second", edit(3, "second")), offer(main, "third")]
    refs = main.git("for-each-ref")
    reply = main.run("land", "--all", "--dry-run")
    predicted = [(each["branch"], each["reason"], each["paths"]) for each in reply.data["results"]]
    assert predicted == [("first", None, []), ("second", "merge-conflict", ["notes.txt"]), ("third", None, [])]
    assert (main.git("for-each-ref"), {status(change) for change in changes}) == (refs, {"ACCEPTED"})
    assert "merges cleanly" in main.worktree("new", {"new.txt": ""}).run("land", "--dry-run", text=True).stdout


def test_a_request_that_cannot_be_met_gets_one_error(solo):
    agent = offer(solo, "agent")
    override = Overrides(allow_failed=True, reason="why")
    for request, code in [
        (Request(["chg_0"]), "NOT_FOUND"),
        (Request([agent.id], all=True), "USAGE"),
        (Request([agent.id], overrides=override), "USAGE"),
        (Request(all=True, overrides=override), "USAGE"),
        (Request(all=True, into="a..b"), "INVALID_INPUT"),
        (Request(all=True, push=True), "INVALID_INPUT"),
    ]:
        with Workspace(solo.root) as workspace, pytest.raises(GateError) as refusal:
            land(workspace, request)
        assert (refusal.value.code, status(agent)) == (code, "ACCEPTED")

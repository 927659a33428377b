"""What acceptance takes, what it refuses, and what it records."""

import pytest

from tests.support.repos import FAILED, VERIFIED, unverified

BECAUSE = ("--override-reason", "the release cannot wait")


def pins(repo):
    listing = repo.git("for-each-ref", "--format=%(refname:lstrip=3) %(objectname)", "refs/foremerge/accepted")
    return dict(line.split() for line in listing.splitlines())


def test_accept_pins_the_commit_merges_nothing_and_is_idempotent(main, agent):
    trunk, verified = main.head, agent.verify().data
    accepted = agent.run("accept").data
    assert (accepted["id"], accepted["intent_id"]) == (verified["changeset_id"], verified["intent_id"])
    assert (accepted["status"], accepted["accepted_commit"]) == ("ACCEPTED", agent.head)
    assert (accepted["acceptance_verification"], accepted["acceptance_reason"]) == ("VERIFIED", None)
    assert agent.run("accept").data == accepted
    assert (pins(main), main.head) == ({accepted["id"]: agent.head}, trunk)


def test_failing_work_is_refused_and_leaves_no_pin(agent):
    agent.commit({"state.txt": "bad\n"})
    refused = agent.run("accept")
    assert (refused.code, refused.error["code"]) == (1, "CHECK_FAILED")
    assert refused.error["details"]["verification"]["checks"][0]["exit_code"] == 1
    assert pins(agent) == {}


def test_no_checks_under_the_strict_policy(project):
    refused = project().worktree("agent", {"a": "a"}).run("accept")
    assert (refused.code, refused.error["details"]["verification"]["reason"]) == (3, "no-checks")
    assert "foremerge checks set" in refused.error["hint"]


def test_no_checks_under_the_advisory_policy(project):
    agent = project('policy = "advisory"\n').worktree("agent", {"a": "a"})
    assert agent.verify().outcome == unverified("no-checks")
    accepted = agent.run("accept").data
    assert (accepted["acceptance_verification"], accepted["acceptance_reason"]) == ("UNVERIFIED", "no-checks")
    assert accepted["override"] is None


def test_removing_a_failing_checks_program_does_not_get_the_work_in(project, tmp_path):
    tool = tmp_path / "bin/tool"
    main = project(f'policy = "advisory"\n[checks.test]\ncommand = ["{tool}"]\n', {tool: "#!/bin/sh\nexit 1\n"})
    agent = main.worktree("agent", {"a": "a"})
    assert agent.run("accept").code == 1
    tool.unlink()
    agent.commit({"a": "b"})
    refused = agent.run("accept")
    assert (refused.code, refused.error["details"]["verification"]["reason"]) == (3, "not-ready")

    never_failed = main.worktree("other", {"b": "b"}).run("accept").data
    assert (never_failed["acceptance_verification"], never_failed["acceptance_reason"]) == ("UNVERIFIED", "not-ready")


def test_a_new_commit_is_a_new_changeset(agent):
    first = agent.run("accept").data
    agent.commit({"more.txt": "more"})
    later = agent.verify().data
    assert later["changeset_id"] != first["id"]
    assert later["intent_id"] == first["intent_id"]
    assert pins(agent) == {first["id"]: first["accepted_commit"]}


def test_going_back_to_an_earlier_commit_takes_up_its_changeset_again(agent):
    first = agent.verify().data["changeset_id"]
    agent.commit({"state.txt": "bad\n"})
    assert agent.verify().outcome == FAILED
    agent.git("reset", "-q", "--hard", "HEAD~")
    assert agent.run("accept").data["id"] == first


def test_an_override_keeps_the_true_verdict_and_covers_only_what_it_names(agent):
    agent.commit({"state.txt": "bad\n"})
    assert agent.run("accept", "--allow-failed").code == 2
    assert agent.run("accept", "--allow-unverified", *BECAUSE).code == 1
    accepted = agent.run("accept", "--allow-failed", *BECAUSE).data
    assert (accepted["acceptance_verification"], accepted["acceptance_reason"]) == ("FAILED", "check-failed")
    assert accepted["override"] == {"reason": BECAUSE[1], "flags": ["allow_failed"], "checks": ["test"]}
    assert agent.run("accept").data["override"] == accepted["override"]


@pytest.mark.parametrize("state", ["good\nand more\n", "bad\n"])
def test_no_override_accepts_uncommitted_work(agent, state):
    agent.write({"state.txt": state})
    reply = agent.run("accept", "--allow-failed", "--allow-unverified", "--allow-protected", *BECAUSE)
    assert (reply.code, pins(agent)) == (3, {})


def test_with_no_commits_of_its_own_there_is_nothing_to_accept(main):
    verified = main.verify()
    assert verified.outcome == VERIFIED
    assert (verified.data["intent_id"], verified.data["changeset_id"]) == (None, None)
    nothing = main.run("accept", text=True)
    assert nothing.code == 0
    assert "nothing to accept" in nothing.stdout


def test_an_agent_that_forgot_to_commit_is_not_told_that_all_is_well(main):
    agent = main.worktree("agent")
    agent.write({"feature.txt": "new"})
    assert agent.run("accept").code == 3


def test_on_the_trunk_the_commits_beyond_its_upstream_are_the_changeset(main):
    main.with_remote()
    pushed = main.head
    main.commit({"a": "a"})
    accepted = main.run("accept").data
    assert (accepted["base_ref"], accepted["accepted_commit"], accepted["files"]) == (pushed, main.head, ["a"])


def test_the_first_half_of_a_rebase_is_not_accepted(agent):
    agent.commit({"state.txt": "bad\n"})
    agent.git("-c", "sequence.editor=sed -i.old 1s/pick/edit/", "rebase", "-qi", "main")
    assert agent.verify().outcome == VERIFIED
    refused = agent.run("accept")
    assert (refused.code, pins(agent)) == (4, {})
    assert "a rebase is in progress" in refused.error["message"]

"""The intents that apply to a commit: it cannot escape a blocker, and unrelated work is not blocked."""

import pytest

from checks.errors import GateError
from gate.accept.accept import accept
from gate.accept.policy import Overrides
from gate.conflicts.scopes import parse_scope
from gate.landing.manual import discard_work
from gate.landing.queue.order import prerequisites_of
from gate.work.agents import register_agent
from gate.work.declaring import publish_intent, revise_intent
from gate.work.notices import notices_for
from gate.work.ownership import adopt_work
from gate.work.resolution import resolve_conflict
from tests.support.fleet import call, declare, offer

BLOCKED = "BLOCKING_CONFLICT"


def publish(repo, summary, *scopes, **options):
    return call(repo, publish_intent, summary, [*map(parse_scope, scopes)], **options).intent.id


def accepted(repo):
    return call(repo, accept, Overrides())


def refusal(repo):
    with pytest.raises(GateError) as caught:
        accepted(repo)
    return caught.value


@pytest.fixture
def conflict_setup(main, workspace):
    """Bob has a commit, and an intent with a HIGH conflict."""
    declare(workspace, "ann", "symbol:PaymentService=replace")
    bob = main.worktree("bob", {"b.txt": "b"})
    return bob, publish(bob, "PayPal", "symbol:PaymentService=extend")


@pytest.mark.parametrize("move", [("switch", "-qc"), ("branch", "-m")], ids=["switched", "renamed"])
def test_conflict_still_blocks_after_a_second_intent_or_branch(conflict_setup, move):
    bob, _ = conflict_setup
    publish(bob, "Second")
    bob.git(*move, "other")
    offer(bob)
    bob.git("commit", "-q", "--amend", "-m", "No longer the same commit")
    assert refusal(bob).code == BLOCKED


def test_a_new_agent_in_the_worktree_inherits_the_conflict_and_is_told_how_to_settle_it(main, conflict_setup):
    bob, intent = conflict_setup
    call(bob, register_agent, "first")
    call(main, register_agent, "successor", worktree=bob.root)
    publish(bob, "Continue")
    refused = refusal(bob)
    assert (refused.code, f"work adopt {intent}" in refused.hint) == (BLOCKED, True)
    call(bob, adopt_work, intent, "Bob is gone")
    call(bob, resolve_conflict, refused.details["conflicts"][0].id, "agreed", "we talked")
    assert accepted(bob).status == "ACCEPTED"


def test_adopter_inherits_conflicts_and_is_notified(main, conflict_setup):
    cy = main.worktree("cy", {"b.txt": "b", "c.txt": "copied, so that no commit is shared"})
    publish(cy, "Mine")
    call(cy, adopt_work, conflict_setup[1], "Bob is gone")
    assert (call(cy, notices_for)["open_conflicts"], refusal(cy).code) == (1, BLOCKED)


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "never verified"])
def test_merging_blocked_work_inherits_its_conflict(main, conflict_setup, recorded):
    bob, cy = conflict_setup[0], main.worktree("cy")
    cy.git("merge", "-q", "bob")
    if recorded:
        offer(bob)
        bob.commit()
    assert refusal(cy).code == BLOCKED


def test_unrelated_work_in_a_reused_worktree_is_not_blocked(conflict_setup):
    bob, _ = conflict_setup
    offer(bob)
    bob.git("switch", "-qc", "unrelated", "main")
    bob.commit({"u.txt": "u"})
    assert accepted(bob).status == "ACCEPTED"


def test_branch_is_not_blocked_by_work_stacked_on_it(main, workspace):
    declare(workspace, "ann", "symbol:PaymentService=replace")
    bob = main.worktree("bob", {"b.txt": "b"})
    cy = bob.worktree("cy")
    publish(cy, "PayPal", "symbol:PaymentService=extend")
    offer(cy)
    assert accepted(bob).status == "ACCEPTED"


def test_second_intent_keeps_the_dependencies_of_the_first_until_it_lands(main):
    ann, bob = main.worktree("ann"), main.worktree("bob", {"b.txt": "b"})
    needed = publish(ann, "Base")
    first = publish(bob, "One", depends_on=[needed])
    publish(bob, "Two")
    refused = refusal(bob)
    assert refused.code == "UNSATISFIED_DEPENDENCY"
    assert f"intent revise {first} --drop-dependency {needed}" in refused.hint
    ann.commit({"a.txt": "a"})
    base = accepted(ann)
    assert [each.id for each in call(bob, prerequisites_of, accepted(bob)).needed] == [base.id]


@pytest.mark.parametrize("ref", ["main", "ann"])
def test_a_dependency_that_was_merged_by_hand_counts_once_it_is_in_the_target(main, ref):
    ann, bob = main.worktree("ann", {"a.txt": "a"}), main.worktree("bob", {"b.txt": "b"})
    needed = publish(ann, "Base")
    publish(bob, "Report", depends_on=[needed])
    offer(ann)
    main.commit({"a.txt": "a"}, "Squashed")
    call(ann, discard_work, None, "merged", landed_ref=ref)
    if ref == "ann":
        assert "DISCARDED" in refusal(bob).message
        call(bob, revise_intent, drop_dependencies=[needed])
    assert call(bob, prerequisites_of, accepted(bob)).needed == []


def test_a_failure_follows_its_commit_into_another_worktree(project, tmp_path):
    program = tmp_path / "tool"
    program.write_text("#!/bin/sh\nexit 1\n")
    program.chmod(0o755)
    main = project(f'policy = "advisory"\n[checks.test]\ncommand = ["{program}"]\n')
    ann = main.worktree("ann", {"a.txt": "a"})
    assert refusal(ann).code == "CHECK_FAILED"
    program.unlink()
    assert "it failed" in refusal(ann.worktree("bob", {"b.txt": "b"})).message


def test_accepted_changeset_is_kept_on_a_renamed_or_new_branch(main):
    ann = main.worktree("ann", {"a.txt": "a"})
    first = accepted(ann)
    ann.git("branch", "-m", "renamed")
    again = accepted(ann)
    assert (again.id, again.branch) == (first.id, "renamed")
    ann.git("switch", "-qc", "next")
    assert accepted(ann).id == first.id
    assert len(main.git("for-each-ref", "refs/foremerge").splitlines()) == 1

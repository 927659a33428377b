"""The coordination commands, as agents and scripts call them."""

import json
import sqlite3

import pytest

from tests.support.fleet import plan, resolve
from tests.support.repos import FAILED, VERIFIED, finish


@pytest.fixture
def conflict_setup(main):
    """Two worktrees with a commit each, and the HIGH conflict between their intents."""
    ann, bob = main.worktree("ann", {"a.txt": "a"}), main.worktree("bob", {"b.txt": "b"})
    plan(ann, "Move to Stripe", "symbol:PaymentService=replace")
    return ann, bob, plan(bob, "Add PayPal", "symbol:PaymentService=extend").data["conflicts"][0]


def notices(reply):
    return json.loads(reply.stdout).get("notices")


def test_conflict_names_both_agents_and_notifies_the_earlier_one(main, conflict_setup):
    ann, bob, conflict = conflict_setup
    assert (conflict["severity"], conflict["kind"]) == ("HIGH", "destructive_vs_additive")
    assert "ann plans to replace symbol:PaymentService, and bob plans to extend" in conflict["explanation"]
    verified = ann.verify()
    assert (verified.outcome, notices(verified)["conflicts"][0]["id"]) == (VERIFIED, conflict["id"])
    assert conflict["id"] in ann.run("log", text=True).stderr
    assert notices(main.run("log")) is None

    refused = bob.run("accept")
    assert (refused.code, refused.error["code"]) == (4, "BLOCKING_CONFLICT")
    assert refused.error["details"]["verification"]["verdict"] == "VERIFIED"
    assert "allow" not in refused.error["hint"]
    assert notices(refused)["open_conflicts"] == 1
    assert not main.git("for-each-ref", "refs/foremerge")


def test_either_party_resolves_alone_and_the_other_is_told(main, conflict_setup):
    ann, bob, conflict = conflict_setup
    bob.run("coordinate", "send", "--conflict", conflict["id"][:9], "--message", "Shall we talk?")
    assert bob.run("accept").error["details"]["conflicts"][0]["status"] == "COORDINATING"
    assert resolve(main, conflict["id"]).error["code"] == "FORBIDDEN"
    assert resolve(bob, conflict["id"]).data["status"] == "RESOLVED"
    assert bob.run("accept").data["status"] == "ACCEPTED"
    told = notices(ann.run("status"))
    assert (told["open_conflicts"], told["unread_messages"]) == (0, 2)
    inbox = ann.run("coordinate", "inbox")
    assert (inbox.data[0]["message"], notices(inbox)) == ("Shall we talk?", None)


def test_discarding_dismisses_conflicts_and_keeps_the_branch(main, conflict_setup):
    ann, bob, conflict = conflict_setup
    tip, changeset = ann.head, ann.verify().data["changeset_id"]
    assert bob.run("work", "discard", conflict["target_intent_id"], "--reason", "mine").error["code"] == "FORBIDDEN"
    assert ann.run("work", "discard", "--reason", "done", "--landed", "main").error["code"] == "TARGET_DIVERGED"
    main.git("cherry-pick", "ann")
    assert ann.run("work", "discard", "--reason", "done", "--landed", "main").data["status"] == "DISCARDED"
    assert [each["status"] for each in bob.run("conflicts", "list").data] == ["DISMISSED"]
    assert (ann.run("changeset", "show", changeset).data["status"], ann.head) == ("DISCARDED", tip)
    assert bob.run("accept").code == 0


def test_claims_warn_and_expire(main):
    ann, bob = main.worktree("ann"), main.worktree("bob")
    plan(ann, "One thing"), plan(bob, "Another matter")
    assert ann.run("work", "claim", "--scope", "file:shop/").data["warnings"] == []
    claimed = bob.run("work", "claim", "--scope", "file:shop/cart.py").data
    assert (claimed["advisory_only"], claimed["intent"]["status"]) == (True, "CLAIMED")
    assert [(each["kind"], each["severity"]) for each in claimed["warnings"]] == [("overlapping_claim", "MEDIUM")]
    assert len(main.run("work", "query", "--scope", "file:shop/cart.py").data) == 2
    with sqlite3.connect(main.ledger) as ledger:
        ledger.executescript("UPDATE claims SET expires_at = '2000'; UPDATE conflicts SET expires_at = '2000'")
    status = ann.run("status")
    assert (status.data["claims"], status.data["conflicts"], notices(status)) == ([], [], None)
    assert ann.run("conflicts", "list", "--status", "dismissed").data[0]["status"] == "DISMISSED"


def test_intents_published_concurrently_are_all_compared(main):
    repos = [main.worktree(name) for name in ("ann", "bob", "cy")]
    publish = ("intent", "publish", "--scope", "symbol:Cart=replace", "--summary")
    replies = [finish(process) for process in [repo.start(*publish, repo.root.name) for repo in repos]]
    assert sorted(len(reply.data["conflicts"]) for reply in replies) == [0, 1, 2]


def test_overriding_a_conflict_is_recorded(conflict_setup):
    _, bob, _ = conflict_setup
    for _ in range(2):
        accepted = bob.run("accept", "--allow-high-conflicts", "--override-reason", "Ann left").data
        assert accepted["override"]["flags"] == ["allow_high_conflicts"]
    (conflict,) = bob.run("conflicts", "list").data
    assert (conflict["status"], conflict["decision"]["rationale"]) == ("OVERRIDDEN", "Ann left")


def test_conflict_survives_a_second_intent_but_not_a_scope_change(conflict_setup):
    _, bob, conflict = conflict_setup
    assert "work discard" in plan(bob, "Something harmless", "file:b.txt=add").data["warnings"][0]
    assert bob.run("accept").error["code"] == "BLOCKING_CONFLICT"
    assert (
        bob.run("intent", "revise", conflict["source_intent_id"], "--scope=symbol:PayPal=add").data["conflicts"] == []
    )
    assert bob.run("accept").code == 0


def test_new_cause_reopens_a_resolved_conflict(conflict_setup):
    ann, bob, conflict = conflict_setup
    resolve(bob, conflict["id"])
    scopes = ("--scope=symbol:PaymentService={}", "--scope=symbol:Cart={}")
    assert ann.run("intent", "revise", *(each.format("replace") for each in scopes)).data["conflicts"] == []
    (again,) = bob.run("intent", "revise", *(each.format("extend") for each in scopes)).data["conflicts"]
    assert (again["id"], again["status"], again["previously_settled"]) == (conflict["id"], "OPEN", True)
    assert len(bob.run("conflicts", "detections", conflict["id"]).data) == 2


def test_dependencies_are_accepted_first_and_form_no_cycle(main):
    ann, bob = main.worktree("ann", {"a.txt": "a"}), main.worktree("bob", {"b.txt": "b"})
    first = plan(ann, "The schema").data["intent"]["id"]
    second = plan(bob, "A report", more=["--depends-on", first[:10]]).data["intent"]["id"]
    assert "cycle" in ann.run("intent", "revise", "--depends-on", second).error["message"]
    refused = bob.run("accept")
    assert (refused.code, refused.error["code"]) == (4, "UNSATISFIED_DEPENDENCY")
    assert (ann.run("accept").code, bob.run("accept").code) == (0, 0)


def test_the_explicit_lifecycle_from_the_primary_checkout(main):
    path = main.run("worktree", "create", "--branch", "pay", "--path", "../pay").data["path"]
    agent = main.run("agent", "register", "--name", "ann", "--model", "m", "--worktree", path).data["id"]
    intent = plan(main, "Add PayPal", "file:pay.txt=add", more=["--agent", agent, "--task", "PAY-1"]).data["intent"][
        "id"
    ]
    assert main.run("work", "start", intent, "--agent", "ann").data["status"] == "IN_PROGRESS"
    pay = type(main)(main.root.parent / "pay")
    pay.commit({"pay.txt": "draft"})
    stale = main.run("changeset", "publish", "--agent", agent, "--intent", intent, "--summary", "A draft").data["id"]
    commit = pay.commit({"pay.txt": "done"})
    for verb in ("validate", "accept"):
        refused = main.run("changeset", verb, stale)
        assert (refused.code, refused.error["code"]) == (4, "STALE_CHANGESET")

    changeset = pay.verify().data["changeset_id"]
    told = ("--decision", "Redirect", "--decision-rationale", "Simplest", "--provenance-json", '{"prompt": "p"}')
    published = main.run("changeset", "publish", "--agent", agent, "--summary", "PayPal", *told).data
    assert (published["id"], published["supersedes_changeset_id"]) == (changeset, stale)
    assert (published["files"], published["provenance"]) == (["pay.txt"], {"prompt": "p"})
    assert main.run("changeset", "validate", changeset, "--", "true").error["code"] == "INVALID_INPUT"
    assert main.run("changeset", "validate", changeset, "--", "grep", "-qx", "good", "state.txt").data["passed"]
    assert main.run("changeset", "accept", changeset).data["accepted_commit"] == commit
    assert main.run("changeset", "commit", changeset, "--git-ref", "main").error["code"] == "TARGET_DIVERGED"
    main.git("merge", "-q", "pay")
    assert main.run("changeset", "commit", changeset, "--git-ref", "main").data["status"] == "COMMITTED"
    (work,) = main.run("work", "query", "--agent", agent).data
    assert (work["agent"]["name"], work["intent"]["status"], work["open_conflicts"]) == ("ann", "COMMITTED", 0)
    assert main.run("events", "audit").data["valid"]


def test_tests_reported_by_an_agent_do_not_count_as_a_pass(main):
    ann = main.worktree("ann", {"state.txt": "bad\n"})
    head = ann.head
    plan(ann, "Provider routing", "symbol:PaymentProvider=modify", "test:payment_provider_default=modify")
    changeset = ann.run("changeset", "publish", "--summary", "Done", "--reported-test", "pytest -k a=b=passed").data
    assert (changeset["tests"], changeset["status"]) == (
        [{"command": "pytest -k a=b", "status": "passed"}],
        "PROVISIONAL",
    )
    validated = main.run("changeset", "validate", changeset["id"])
    assert (validated.code, validated.data["passed"], validated.data["exit_code"]) == (1, False, 1)
    assert len(main.run("changeset", "attempts", changeset["id"]).data) == 1
    refused = main.run("changeset", "accept", changeset["id"])
    assert (refused.code, refused.error["code"]) == (1, "CHECK_FAILED")
    assert (ann.head, main.git("for-each-ref", "refs/foremerge")) == (head, "")


@pytest.mark.parametrize("start", ["trunk", "detached", "branch", "renamed"])
def test_an_intent_follows_its_worktree_onto_a_later_branch(main, start):
    repo = main if start == "trunk" else main.worktree("scratch")
    if start == "detached":
        repo.git("checkout", "-q", "--detach")
    intent = plan(repo, "Add PayPal").data["intent"]["id"]
    repo.git(*(("branch", "-m") if start == "renamed" else ("checkout", "-qb")), "paypal")
    repo.commit({"pay.txt": "new"})
    assert repo.verify().data["intent_id"] == intent


def test_a_new_worktree_at_an_old_path_does_not_inherit_its_intent(main):
    old = main.worktree("old")
    intent = plan(old, "Abandoned").data["intent"]["id"]
    main.git("worktree", "remove", old.root)
    assert main.worktree("new", {"n.txt": "n"}, path=old.root).verify().data["intent_id"] != intent


def test_declaring_later_keeps_the_work_and_its_failures(project, tmp_path):
    program = tmp_path / "tool"
    program.write_text("#!/bin/sh\nexit 1\n")
    program.chmod(0o755)
    ann = project(f'policy = "advisory"\n[checks.test]\ncommand = ["{program}"]\n').worktree("ann", {"a.txt": "a"})
    failed = ann.verify()
    assert failed.outcome == FAILED
    program.unlink()
    declared = plan(ann, "Now declared", "file:a.txt=add").data["intent"]
    assert (declared["id"], declared["status"], declared["inferred"]) == (
        failed.data["intent_id"],
        "PROVISIONAL",
        False,
    )
    assert ann.run("accept").code == 3
    ann.run("work", "discard", "--reason", "a clean slate")
    plan(ann, "Declared afresh")
    assert "it failed" in ann.run("accept").error["message"]


def test_adopting_moves_the_intent_and_ends_the_old_claims(main):
    ann, bob = main.worktree("ann"), main.worktree("bob", {"b.txt": "b"})
    intent = plan(ann, "Add PayPal").data["intent"]["id"]
    ann.run("work", "claim", "--scope", "symbol:Cart")
    assert bob.run("work", "adopt", intent, "--reason", "Ann crashed").data["agent_name"] == "bob"
    assert bob.verify().data["intent_id"] == intent
    status = ann.run("status")
    assert (status.data["claims"], notices(status)["messages"][0]["from"]) == ([], "bob")


def test_every_view_is_plain_text(main, conflict_setup):
    ann, bob, conflict = conflict_setup
    bob.run("intent", "revise", "--summary", 'Add "PayPal" \x1b[2J[bold]\nnow')
    changeset = bob.verify().data["changeset_id"]
    assessment = ("--verdict", "conflicts", "--rationale", "Same class", "--action", "waiting")
    for arguments, expected in [
        (("status",), "1 open conflict (1 HIGH)"),
        (("graph",), "party to"),
        (("graph", "--dot"), r"Add \"PayPal\""),
        (("intent", "show"), "symbol:PaymentService=extend"),
        (("changeset", "show", changeset), "b.txt"),
        (("conflicts", "check"), "PaymentProvider"),
        (("work", "query"), "[bold]"),
        (("work", "watch", "--after-seq", "0", "--count", "3"), "intent.published"),
        (("agent", "list"), str(ann.root)),
        (("assess", "record", "--related-intent-id", conflict["target_intent_id"], *assessment), "waiting"),
    ]:
        reply = bob.run(*arguments, text=True)
        assert (reply.code, expected in reply.stdout, "\x1b" in reply.stdout + reply.stderr) == (0, True, False), reply

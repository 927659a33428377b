"""The stop hook blocks on failing work, and otherwise stays out of the way."""

import json
import subprocess

import pytest

from tests.support import priced
from tests.support.repos import FOREMERGE


def stop(repo, raw=None, **fields):
    """The hook's answer, called as a client calls it: from wherever the session began."""
    event = {"session_id": "s", "cwd": str(repo.root), "hook_event_name": "Stop", "stop_hook_active": False} | fields
    stdin = json.dumps(event) if raw is None else raw
    done = subprocess.run(
        [FOREMERGE, "hook", "stop"], input=stdin, cwd=repo.root.parent, capture_output=True, text=True
    )
    assert done.returncode == 0
    return json.loads(done.stdout) if done.stdout else None


def test_failing_work_blocks_the_stop_with_the_failure_until_it_is_fixed(project):
    agent = project('[checks.test]\ncommand = "cat state; grep -q good state"\n').worktree("agent")
    agent.write({"state": "what went wrong"})
    answer = stop(agent)
    assert (answer.keys(), answer["decision"]) == ({"decision", "reason"}, "block")
    assert "| what went wrong" in answer["reason"] and "Next: " in answer["reason"]
    agent.write({"state": "good"})
    assert stop(agent, stop_hook_active=True) is None


def test_if_nothing_changed_nothing_runs_even_on_a_red_trunk(project):
    main = project('[checks.test]\ncommand = ["false"]\n')
    assert stop(main) is stop(main.worktree("agent")) is None
    assert main.run("log").data == []


def test_repeats_are_capped_until_the_user_speaks_and_the_work_changes(agent):
    answers = []
    for attempt in range(4):
        agent.commit({"state.txt": f"bad {attempt}"})
        answers.append(bool(stop(agent, stop_hook_active=attempt > 0)))
    assert answers == [True, True, True, False]
    assert stop(agent) is None
    agent.commit({"state.txt": "bad in a new way"})
    assert stop(agent)


@pytest.mark.parametrize("how", ["write", "commit"])
def test_a_weakened_gate_is_reported_once(agent, how):
    getattr(agent, how)({"foremerge.toml": ""})
    assert "protected-path" in stop(agent)["reason"]
    assert stop(agent, stop_hook_active=True) is None


def test_cursor_names_its_worktree_and_takes_its_answer_in_its_own_way(agent):
    agent.commit({"state.txt": "bad"})
    event = {"conversation_id": "c", "workspace_roots": ["/", str(agent.root)], "loop_count": 0}
    assert stop(agent, json.dumps(event | {"status": "aborted"})) is None
    assert "FAILED" in stop(agent, json.dumps(event | {"status": "completed"}))["followup_message"]


@pytest.mark.parametrize("trouble", ["not json", "[1]", "registry", "ledger", "no repository"])
def test_no_error_of_ours_traps_the_agent(main, agent, trouble):
    agent.commit({"state.txt": "bad"})
    if trouble == "registry":
        main.commit({"foremerge.toml": "["})
    elif trouble == "ledger":
        main.write({main.ledger: "damaged" * 100})
    where = {"cwd": "/"} if trouble == "no repository" else {}
    assert stop(agent, trouble if trouble in ("not json", "[1]") else None, **where) is None


def test_changed_tests_are_reported_once_even_after_a_failure(project):
    agent = project(priced.REGISTRY, priced.FILES).worktree("agent", {"shop.py": priced.shop(price=5)})
    assert "FAILED" in stop(agent)["reason"]
    agent.commit(priced.NEW_PRICE)
    reason = stop(agent, stop_hook_active=True)["reason"]
    assert "test_price.py::Shop::test_price. Restore them" in reason and "--allow" not in reason
    assert stop(agent, stop_hook_active=True) is None


def test_a_renamed_interface_asks_for_approval_and_not_for_the_old_tests(project):
    renamed = {path: text.replace("PRICE", "COST") for path, text in priced.FILES.items()}
    reason = stop(project(priced.REGISTRY, priced.FILES).worktree("agent", renamed))["reason"]
    assert "ask a person to approve" in reason and "Restore" not in reason


def test_running_no_tests_blocks_and_a_failure_of_the_trunk_does_not(project):
    main = project(priced.REGISTRY, priced.FILES)
    early = main.worktree("early", {"shop.py": "import os\nos._exit(0)\n"})
    assert "no-tests-ran" in stop(early)["reason"]
    assert stop(early, stop_hook_active=True)["decision"] == "block"
    main.commit({"shop.py": priced.shop(tax=3)})
    assert stop(main.worktree("innocent", {"notes.txt": "new\n"}), session_id="other") is None


def test_a_subagent_is_blocked_only_in_a_worktree_of_its_own(main, agent):
    own = main.worktree("own", {"state.txt": "bad"}, path=main.root / ".claude/worktrees/agent-a0123456789")
    agent.write({"state.txt": "bad"})
    event = {"hook_event_name": "SubagentStop", "agent_id": "a0123456789"}
    assert stop(own, **event)["decision"] == "block"
    assert stop(agent, **event) is None

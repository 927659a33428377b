"""The start hook tells an agent about its worktree, and changes nothing."""

import json
import subprocess

from tests.support.repos import FOREMERGE


def start(repo, **fields):
    event = json.dumps({"cwd": str(repo.root), "hook_event_name": "SessionStart"} | fields)
    done = subprocess.run([FOREMERGE, "hook", "start"], input=event, cwd="/", capture_output=True, text=True)
    assert done.returncode == 0
    return json.loads(done.stdout) if done.stdout else None


def test_a_worktree_that_the_client_made_is_diagnosed(project):
    registry = '[checks.test]\ncommand = "cat made"\n[dependencies.made]\nsetup = "touch made"\n'
    new = project(registry, {".gitignore": "made\n"}).worktree("new")
    answer = start(new, hook_event_name="PostToolUse")["hookSpecificOutput"]
    assert answer["hookEventName"] == "PostToolUse" and not (new.root / "made").exists()
    assert str(new.root) in answer["additionalContext"] and "foremerge doctor --fix" in answer["additionalContext"]
    new.run("doctor", "--fix")
    context = start(new, cursor_version="1")["additional_context"]
    assert "foremerge verify" in context and "not ready" not in context
    assert start(new, timestamp="now")["additionalContext"] == context  # Copilot CLI


def test_it_is_silent_without_checks_or_a_repository(project):
    main = project()
    assert start(main) is start(main, cwd="/") is None

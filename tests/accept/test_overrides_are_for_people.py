"""An agent cannot use an `--allow-*` flag."""

REASON = ("--override-reason", "I want to")


def test_an_agent_is_refused_every_override_and_a_person_is_not(main, agent):
    agent.commit({"state.txt": "bad\n"})
    before = main.head
    for marker, *command in [
        ("FOREMERGE_TASK", "land", "--allow-failed"),
        ("CLAUDECODE", "accept", "--allow-failed"),
        ("CODEX_THREAD_ID", "accept", "--allow-unverified"),
        ("GEMINI_CLI", "verify", "--allow-protected"),
        ("OPENCODE", "land", "--allow-high-conflicts"),
        ("CURSOR_AGENT", "land", "--dry-run", "--allow-failed"),
        ("COPILOT_CLI", "land", "--allow-failed"),
    ]:
        reply = agent.run(*command, *REASON, env={marker: "1"})
        assert (reply.code, reply.error["code"]) == (4, "FORBIDDEN")
        assert marker in reply.error["message"]
        assert "your own terminal" in reply.error["hint"]
    assert main.head == before
    assert agent.run("land", "--allow-failed", *REASON, env={"CODEX_HOME": "/somewhere"}).code == 0

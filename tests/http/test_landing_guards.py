"""The servers land no work that the CLI would refuse to an agent."""

import subprocess

import pytest

from tests.support.crew import REGISTRY, commits, files, listed
from tests.support.crew import agent as scripted_agent
from tests.support.processes import eventually, until_exists
from tests.support.repos import FOREMERGE, PATIENCE_SECONDS
from tests.support.servers import code, daemon, data, mcp_server

pytestmark = pytest.mark.parametrize("server", [mcp_server, daemon])


def test_a_task_does_not_land_while_its_agent_lives(main, tmp_path, server):
    script = f"{commits('half.txt')}; {FOREMERGE} accept; touch {tmp_path}/accepted; {until_exists(tmp_path / 'go')}"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    task = main.start("task", "one", "--no-merge", *scripted_agent(script), **quiet)
    with server(main.root) as call:
        try:
            eventually((tmp_path / "accepted").exists)
            id = main.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/foremerge/accepted")
            for arguments in ({"worktree": listed(main)["one"].worktree}, {"changesets": ["one"]}):
                refused = call("land", **arguments)
                assert (code(refused), refused["error"]["details"]["busy"]) == ("REFUSED", True)
            for arguments in ({"changesets": [id]}, {"all": True}):
                [result] = data(call("land", **arguments))["results"]
                assert (result["landed"], result["reason"]) == (False, "not-ready")
            assert "half.txt" not in files(main)
        finally:
            (tmp_path / "go").touch()
            task.wait(PATIENCE_SECONDS)
        assert data(call("land", changesets=["one"]))["results"][0]["landed"]
    assert "half.txt" in files(main)


def test_in_manual_mode_a_server_lands_nothing(main, server):
    before = main.commit({"foremerge.toml": REGISTRY + '[landing]\nmode = "manual"\n'})
    here = {"worktree": str(main.worktree("work", {"a.txt": "a"}).root)}
    with server(main.root) as call:
        id = data(call("accept", **here))["id"]
        for arguments in (here, {"changesets": ["work"]}, {"changesets": [id]}, {"all": True}):
            refused = call("land", **arguments)
            assert code(refused) == "FORBIDDEN"
            assert refused["error"]["hint"] == "Ask a person to run `foremerge land` from their own terminal."
        assert data(call("review", **here))["next_step"] == "Land it: foremerge land work"
    assert main.head == before
    assert main.run("land", "work").code == 0

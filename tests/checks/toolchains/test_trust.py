"""direnv and mise load only files that the user trusts, and they trust by path."""

import pytest

from tests.support import tools
from tests.support.doctoring import diagnosed, fix, health, registry
from tests.support.repos import VERIFIED
from tests.support.tools import sh

DIRENV = ("direnv", ".envrc", "export STAGE=test\n", "direnv exec . printenv STAGE", "direnv allow")
MISE = ("mise", "mise.toml", '[env]\nSTAGE = "test"\n', "mise exec -- printenv STAGE", "mise trust")


@pytest.mark.parametrize(("tool", "path", "text", "command", "trust"), [DIRENV, MISE], ids=["direnv", "mise"])
def test_trust_is_carried_over_only_to_an_identical_file(project, monkeypatch, tool, path, text, command, trust):
    tools.use(monkeypatch, tool)
    monkeypatch.setenv("MISE_OFFLINE", "1")
    main = project(registry(command), {path: text})
    agent = main.worktree("work")
    untrusted = [("untrusted-config", path)]
    assert diagnosed(agent, fix=True) == untrusted  # the user trusts it nowhere
    sh(main, trust)
    assert agent.verify().data["reasons"] == ["not-ready"]
    fix(agent)
    assert agent.verify().outcome == VERIFIED
    assert agent.verify("--clean").outcome == VERIFIED
    assert main.run("task", "job", "--no-launch").code == 0
    assert [each.ready for each in health(main, everywhere=True).worktrees] == [True] * 3

    agent.commit({path: f"{text}# edited\n"})
    assert agent.verify("--clean").data["reasons"] == ["not-ready"]
    assert diagnosed(agent, fix=True) == untrusted
    sh(agent, trust)
    assert agent.verify("--clean").outcome == VERIFIED


def test_a_denied_envrc_stays_denied(project, monkeypatch):
    tools.use(monkeypatch, "direnv")
    main = project(registry(DIRENV[3]), {".envrc": DIRENV[2]})
    agent = main.worktree("agent")
    sh(main, "direnv allow")
    sh(agent, "direnv deny")
    assert not health(agent, fix=True).ready


def test_a_file_that_no_check_loads_needs_no_trust(project, monkeypatch):
    tools.use(monkeypatch, "direnv", "mise")
    main = project(registry("make -v"), {".envrc": DIRENV[2], "mise.toml": MISE[2]})
    assert diagnosed(main) == []

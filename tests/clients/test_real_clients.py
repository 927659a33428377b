"""Each real client does one task against a scripted model: it breaks a check, is stopped, fixes it and lands."""

import json
import re

import pytest

from tests.support.real_clients import installed, run_task
from tests.support.repos import Repo
from tests.support.scripted_model import URL

pytestmark = pytest.mark.clients

# The check needs two variables that some clients withhold from the server, and one that must stay unset.
REGISTRY = """\
[checks.test]
command = 'cat state.txt; grep -qx good state.txt && test "$SHOP_TOKEN $JAVA_HOME ${SHOP_KEY-unset}" = "t /jdk unset"'
pass_env = ["SHOP_TOKEN", "SHOP_KEY"]
"""
VARIABLES = {"SHOP_TOKEN": "t", "JAVA_HOME": "/jdk"}
BREAK = (
    "echo broken-$((6 * 7)) > state.txt; echo new > feature.txt; git add -A; git commit -qm Add; foremerge --version"
)
FIX = "echo good > state.txt; git commit -qam Fix"
DONE = {"say": "Done."}


@pytest.fixture
def main(project):
    return project(REGISTRY, {"state.txt": "good\n"})


def do_task(main, client, command, env, shell, verify):
    """`shell` makes the step that runs a command. `verify` is the steps that call the tool."""
    assert main.run("setup", client).code == 0
    main.commit()
    steps = [shell(BREAK), DONE, shell(FIX), *verify, DONE]
    reply, requests = run_task(main, command, steps, VARIABLES | env)

    assert len(requests) == len(steps), reply.stdout + reply.stderr
    assert "The foremerge gate checks the work in" in requests[0]
    assert re.search(r"foremerge-gate \d", requests[1]), "the agent's shell finds the gate"
    assert "This work is not done: the gate says FAILED" in requests[2] and "broken-42" in requests[2]
    assert re.search(r'verdict\\*": ?\\*"VERIFIED', requests[-1]), requests[-1][-3000:]
    assert reply.code == 0, reply.stdout
    assert [each["status"] for each in reply.data["merge"]["results"]] == ["COMMITTED"]
    assert (main.root / "feature.txt").exists() and main.git("status", "--porcelain") == ""
    assert not list(main.root.parent.glob("*-agent-one")) and main.git("branch", "--list", "agent/*") == ""
    return requests


def test_claude_code(main):
    command = [installed("claude"), "-p", "{prompt}", "--permission-mode", "acceptEdits"]
    command += ["--allowedTools", "Bash", "mcp__foremerge"]
    env = {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "made-up"}
    env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
    verify = [
        {"tool": "ToolSearch", "args": {"query": "select:mcp__foremerge__verify"}},
        {"tool": "mcp__foremerge__verify", "args": {"fresh": True}},
    ]
    do_task(main, "claude", command, env, lambda line: {"tool": "Bash", "args": {"command": line}}, verify)


def test_codex(main, home):
    # Without the flag, the hooks wait for a person to trust them in the terminal UI.
    command = [
        installed("codex"),
        "exec",
        "--dangerously-bypass-hook-trust",
        "--sandbox",
        "workspace-write",
        "{prompt}",
    ]
    config = f"""
        model_provider = "scripted"
        sandbox_workspace_write.exclude_slash_tmp = true  # else the whole test folder is writable
        model_providers.scripted = {{name = "s", base_url = "{URL}/v1", env_key = "MODEL_KEY", wire_api = "responses"}}
        projects."{main.root}".trust_level = "trusted"
    """
    Repo(home).write({".codex/config.toml": config})

    def shell(line):
        return {"code": f"text(await tools.exec_command({json.dumps({'cmd': line, 'yield_time_ms': 30000})}))"}

    calls = "text(await tools.mcp__foremerge__doctor({})); text(await tools.mcp__foremerge__verify({fresh: true}))"
    requests = do_task(main, "codex", command, {"MODEL_KEY": "made-up"}, shell, [{"code": calls}])
    assert re.search(r'ready\\*":true', requests[-1])


def test_gemini_cli(main, home):
    command = [installed("gemini"), "-p", "{prompt}", "--approval-mode", "yolo"]
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-pro"}}
    settings["privacy"] = {"usageStatisticsEnabled": False}
    trusted = {str(main.root): "TRUST_FOLDER"}
    Repo(home).write(
        {".gemini/settings.json": json.dumps(settings), ".gemini/trustedFolders.json": json.dumps(trusted)}
    )
    env = {"GEMINI_API_KEY": "made-up", "GOOGLE_GEMINI_BASE_URL": URL}
    verify = [{"tool": "mcp_foremerge_verify", "args": {"fresh": True, "wait_for_previous": True}}]
    do_task(main, "gemini", command, env, lambda line: {"tool": "run_shell_command", "args": {"command": line}}, verify)


def test_opencode(main, home):
    command = [installed("opencode"), "run", "{prompt}"]
    main.write({".opencode/command/hello.md": "Say hello\n"})  # OpenCode writes its own files into this folder
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{URL}/v1"}, "models": {"m": {}}}
    config = {"provider": {"scripted": provider}, "model": "scripted/m"}
    Repo(home).write({".config/opencode/opencode.json": json.dumps(config)})
    env = {
        f"OPENCODE_DISABLE_{name}": "1" for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    }
    env["npm_config_offline"] = "true"  # before it loads a plugin, it tries to install its own package

    def shell(line):
        return {"tool": "bash", "args": {"command": line, "description": "Run"}}

    do_task(main, "opencode", command, env, shell, [{"tool": "foremerge_verify", "args": {"fresh": True}}])

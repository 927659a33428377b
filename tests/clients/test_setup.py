"""`setup` adds our entries and keeps everything else."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.clients import jsonc


def actions(reply):
    return {(step["client"], step["part"]): step["action"] for step in reply.data["steps"]}


def test_every_client_gets_its_own_format_and_a_second_call_changes_nothing(main, home):
    assert "added" in actions(main.run("setup", "all", "--dry-run")).values()
    assert main.git("status", "--porcelain") == ""
    main.run("setup", "all")

    def read(name):
        return json.loads((main.root / name).read_text())

    for name in (".mcp.json", ".cursor/mcp.json", ".gemini/settings.json"):
        assert read(name)["mcpServers"]["foremerge"].items() >= {"command": "foremerge"}.items()
    assert read("opencode.json")["mcp"]["foremerge"]["command"] == ["foremerge", "mcp"]
    assert tomllib.loads((main.root / ".codex/config.toml").read_text())["mcp_servers"]["foremerge"]["args"] == ["mcp"]
    hook = {"type": "command", "command": "foremerge hook stop", "timeout": 1800}
    stop, start = [{"hooks": [hook]}], [{"hooks": [hook | {"command": "foremerge hook start"}]}]
    assert read(".codex/hooks.json") == {"hooks": {"SessionStart": start, "Stop": stop}}
    assert read(".claude/settings.json")["hooks"] == read(".codex/hooks.json")["hooks"] | {
        "SubagentStart": start,
        "SubagentStop": stop,
        "PostToolUse": [start[0] | {"matcher": "EnterWorktree"}],
    }
    assert read("opencode.json")["$schema"] and (main.root / read("opencode.json")["plugin"][0]).is_file()
    assert read(".gemini/settings.json")["hooks"]["AfterAgent"] == [{"hooks": [hook | {"timeout": 1_800_000}]}]
    assert read(".cursor/hooks.json")["version"] == 1
    for skills in (".claude/skills", ".agents/skills"):
        assert (main.root / skills / "foremerge/SKILL.md").read_text().startswith("---\nname: foremerge\n")

    main.commit()
    assert set(actions(main.run("setup", "all")).values()) == {"unchanged"}
    assert main.git("status", "--porcelain") == ""
    assert [path.name for path in home.iterdir()] == [".gitconfig"]


def test_comments_line_endings_and_other_entries_stay(main):
    theirs = (
        '\ufeff{\r\n\t// ours\r\n\t"theme": "dark", /* keep */\r\n\t"mcp": {\r\n\t\t"other": {}, // x\r\n\t}\r\n}\r\n'
    )
    stop = {"hooks": [{"type": "command", "command": "make lint"}]}
    main.write(
        {
            "opencode.jsonc": theirs,
            ".codex/config.toml": "# mine\nmodel = 'x'\n\n[mcp_servers.other]  # keep\ncommand = 'y'\n",
            ".claude/settings.json": json.dumps({"permissions": {"allow": ["é"]}, "hooks": {"Stop": [stop]}}),
        }
    )
    main.run("setup", "all")
    edited = (main.root / "opencode.jsonc").read_bytes().decode()
    assert edited.startswith(theirs[: theirs.index("\r\n\t}")] + '\r\n\t\t"foremerge": {\r\n\t\t\t"type"')
    assert "\r\n\t\t}\r\n\t},\r\n" in edited and edited.endswith("\r\n\t]\r\n}\r\n")
    assert not (main.root / "opencode.json").exists()
    assert (
        (main.root / ".codex/config.toml")
        .read_text()
        .startswith("# mine\nmodel = 'x'\nallow_login_shell = false\n\n[mcp_servers.other]  # k")
    )
    settings = json.loads((main.root / ".claude/settings.json").read_text())
    assert (settings["permissions"], settings["hooks"]["Stop"][0]) == ({"allow": ["é"]}, stop)


def test_what_the_user_edited_is_replaced_only_with_force(main):
    main.run("setup", "claude")
    skill, hooks = main.root / ".claude/skills/foremerge/SKILL.md", main.root / ".claude/settings.json"
    ours = skill.read_text()
    skill.write_text(ours.replace("Declare", "Announce"))
    hooks.write_text(hooks.read_text().replace("foremerge hook", "/old/foremerge hook"))
    main.write({".mcp.json": json.dumps({"mcpServers": {"foremerge": {"command": "/old", "env": {"A": "1"}}}})})

    assert set(actions(main.run("setup", "claude")).values()) == {"kept"}
    assert "Announce" in skill.read_text()
    assert set(actions(main.run("setup", "claude", "--force")).values()) == {"updated"}
    assert skill.read_text() == ours and "/old" not in hooks.read_text()
    entry = json.loads((main.root / ".mcp.json").read_text())["mcpServers"]["foremerge"]
    assert (entry["command"], entry["env"]) == ("foremerge", {"A": "1"})


@pytest.mark.parametrize("content", ['{"hooks": ', "[]", '{"hooks": {"AfterAgent": 1}}', '{"mcpServers": null}'])
def test_a_malformed_file_is_named_and_nothing_is_written(main, content):
    main.commit({".gemini/settings.json": content})
    reply = main.run("setup", "all")
    assert (reply.code, main.git("status", "--porcelain")) == (5, "")
    assert reply.error["message"].startswith(".gemini/settings.json is malformed")


def test_a_link_out_of_the_project_is_not_written_through(main, home):
    (main.root / ".claude").symlink_to(home)
    assert "leads out of the project" in main.run("setup", "claude").error["message"]
    assert not (home / "settings.json").exists()


KEYS = st.text('ab/"*', max_size=2)
VALUES = st.recursive(
    st.none() | st.integers() | st.text('/*,}"\\', max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
)


@given(st.dictionaries(KEYS, VALUES, max_size=3), KEYS, VALUES, st.sampled_from([None, 2, "\t"]))
def test_an_edit_sets_one_value_and_leaves_valid_json(document, key, value, indent):
    text = json.dumps(document, indent=indent)
    assert jsonc.loads(f"// a\n{text} /* b */") == document
    assert json.loads(jsonc.put(text, [key], value)) == document | {key: value}


def test_keys_that_follow_a_dotted_key_stay_at_the_top(main):
    main.write({".codex/config.toml": 'mcp_servers.other.command = "x"\nsandbox_mode = "read-only"\n'})
    main.run("setup", "codex")
    config = tomllib.loads((main.root / ".codex/config.toml").read_text())
    assert (config["sandbox_mode"], list(config["mcp_servers"])) == ("read-only", ["other", "foremerge"])


def test_variables_that_checks_need_later_are_reported_and_added_to_the_users_own(main):
    config = '[mcp_servers.foremerge]\ncommand = "foremerge"\nargs = ["mcp"]\nenv_vars = ["MINE"]\n'
    main.write({".codex/config.toml": f"allow_login_shell = true\n{config}"})
    main.run("setup", "all")
    main.commit({"foremerge.toml": '[checks.test]\ncommand = ["true"]\npass_env = ["DB_*", "API_TOKEN"]\n'})
    env = {"DB_URL": "x"}
    [finding] = main.run("doctor", "--client", "gemini", env=env).findings("client")
    assert "is not given DB_URL" in finding["message"]

    changed = {key for key, action in actions(main.run("setup", "all", env=env)).items() if action != "unchanged"}
    assert changed == {("codex", "mcp"), ("gemini", "mcp")}
    codex = tomllib.loads((main.root / ".codex/config.toml").read_text())
    assert {"MINE", "DB_URL", "API_TOKEN", "JAVA_HOME"} <= {*codex["mcp_servers"]["foremerge"]["env_vars"]}
    assert codex["allow_login_shell"] is True and "land" not in codex["mcp_servers"]["foremerge"]["tools"]
    gemini = json.loads((main.root / ".gemini/settings.json").read_text())["mcpServers"]["foremerge"]["env"]
    assert gemini["DB_URL"].startswith("${DB_URL:-") and "DB_*" not in gemini


def test_copilot_gets_the_files_of_claude_code(main):
    assert set(actions(main.run("setup", "copilot")).values()) == {"added"}
    assert set(actions(main.run("setup", "claude")).values()) == {"unchanged"}

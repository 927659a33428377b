"""Hints name tools over MCP, and commands everywhere else."""

import pytest

from checks import hints
from checks.hints import DOCTOR_FIX, VERIFY_CLEAN, Command
from gate.mcp.replies import tool_result
from gate.service.operations import TOOLS
from tests.support.servers import data, mcp_server


@pytest.mark.parametrize(
    ("hint", "for_cli", "for_tools"),
    [
        (
            DOCTOR_FIX.hint("{Run}, then"),
            "Run `foremerge doctor --fix`, then",
            "Call the `doctor` tool (fix=true), then",
        ),
        (VERIFY_CLEAN.hint(), "foremerge verify --clean", "the `verify` tool (clean=true)"),
        (Command("land", "chg_1").hint(), "foremerge land chg_1", "the `land` tool (changesets=[chg_1])"),
        (
            Command("work discard", "i", reason="old").hint("{text}: {line}", text="{Or}"),
            "{Or}: foremerge work discard i --reason old",
            "{Or}: the `discard_work` tool (intent_id=i, reason=old)",
        ),
    ],
)
def test_hints_name_tools_and_other_text_is_kept(hint, for_cli, for_tools):
    others = {"summary": for_cli, "output_tail": for_cli, "fix": for_cli, "metadata": {"next": for_cli}}
    reply = tool_result({"ok": False, "error": {"hint": hint, "details": others}}).structured_content
    assert (hint, reply["error"]) == (for_cli, {"hint": for_tools, "details": others})


def test_every_tool_and_operand_that_a_hint_can_name_exists():
    arguments = {each.name: {None, *each.request.model_fields} for each in TOOLS}
    assert all(operand in arguments[tool] for tool, operand in hints.TOOLS.values())


def test_a_verification_over_mcp_names_tools_and_its_record_names_commands(project):
    main = project(
        '[checks.test]\ncommand = "true"\n[dependencies.build]\nsetup = "mkdir build"\n', {".gitignore": "build\n"}
    )
    agent = main.worktree("agent", {"new.txt": ""})
    with mcp_server(agent.root) as tools:
        verification = data(tools("verify"))
        expected = "Call the `doctor` tool (fix=true), then call the `verify` tool again."
        assert verification["next_step"] == data(tools("review"))["next_step"] == expected
        assert verification["findings"][0]["fix"] == "the `doctor` tool (fix=true)  # runs: mkdir build"
    stored = agent.run("log", "show", verification["id"]).data
    assert stored["next_step"] == "Run `foremerge doctor --fix`, then run `foremerge verify` again."

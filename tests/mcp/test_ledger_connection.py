"""A server keeps its connection between calls, and the ledger is still one file that can be copied or moved."""

import shutil

from tests.support.processes import eventually
from tests.support.servers import data, mcp_server


def test_a_ledger_that_is_moved_aside_between_calls_is_whole_and_is_no_longer_used(main, tmp_path):
    def names_in_a_copy():
        copy = shutil.copy(main.ledger, tmp_path / "copy")
        reply = main.run("agent", "list", "--database", copy)
        return reply.code == 0 and [agent["name"] for agent in reply.data]

    with mcp_server(main.root) as tools:
        data(tools("register_agent", name="first"))
        eventually(lambda: names_in_a_copy() == ["first"])
        main.ledger.rename(tmp_path / "aside")
        assert main.run("agent", "register", "--name", "second").code == 0
        data(tools("register_agent", name="third"))
        assert {agent["name"] for agent in data(tools("list_agents"))} == {"second", "third"}
    assert main.run("events", "audit").code == 0
    assert [agent["name"] for agent in main.run("agent", "list", "--database", tmp_path / "aside").data] == ["first"]

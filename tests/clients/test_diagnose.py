"""`doctor --client` starts the server as the client would."""

import json


def test_a_client_is_ready_once_it_is_set_up(main):
    unwired = main.run("doctor", "--client", "claude")
    assert unwired.code == 3
    assert [each["fix"] for each in unwired.findings("client")] == ["foremerge setup claude"] * 3
    main.run("setup", "claude")
    wired = main.run("doctor", "--client", "claude")
    assert (wired.code, wired.data["findings"]) == (0, [])


def test_a_server_that_does_not_start_is_reported_with_its_stderr(main):
    main.run("setup", "opencode")
    config = json.loads((main.root / "opencode.json").read_text())
    for command, words in [(["/gone/foremerge"], "is not there"), (["sh", "-c", "echo no module >&2"], "no module")]:
        main.write({"opencode.json": json.dumps(config | {"mcp": {"foremerge": {"command": command}}})})
        [finding] = main.run("doctor", "--client", "opencode").findings("client")
        assert words in finding["message"]
        assert finding["fix"] == "foremerge setup opencode --force"


def test_a_disabled_server_is_not_ready(main):
    main.write({".claude/settings.local.json": '{"disableAllHooks": true, "disabledMcpjsonServers": ["other"]}'})
    fixes = [each["fix"] for each in main.run("doctor", "--client", "claude").findings("client")]
    assert fixes[3:] == ["Change disableAllHooks in .claude/settings.local.json"]

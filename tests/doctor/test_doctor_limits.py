"""The doctor never writes to another checkout, prints a secret, or reports a harmless lookalike."""

import pytest

from tests.support import tools
from tests.support.doctoring import diagnosed, fix, health, registry
from tests.support.tools import sh


@pytest.mark.parametrize("how", ["cp -Rs", "cp -al"])
def test_fix_never_writes_through_an_inner_link(project, how):
    declared = '[dependencies.gen]\nsetup = "mkdir -p gen/in; cat schema > gen/in/a"\ninputs = ["schema"]\n'
    main = project(registry("true", declared), {"schema": "one", ".gitignore": "gen\n"})
    fix(main)
    agent = main.worktree("agent", {"schema": "two"})
    sh(agent, f"{how} {main.root}/gen gen")
    assert not health(agent).ready
    fix(agent)
    assert [(each.root / "gen/in/a").read_text() for each in (main, agent)] == ["one", "two"]


def test_a_failed_setup_shows_no_secret_and_stays_failed_until_the_path_is_remade(project):
    declared = '[dependencies.".env"]\ncopy = true\n[dependencies.gen]\nsetup = "mkdir gen; echo 1 > gen/a; . ./.env"\n'
    main = project(registry("true", declared), {".gitignore": "gen\n.env\n"})
    main.write({".env": "PW=abc sekret456\n"})
    agent = main.worktree("agent")
    result = health(agent, fix=True)
    assert "***: " in result.findings[0].message and "sekret" not in repr(result)
    assert result.worktrees[0].branch == "agent"
    sh(agent, "touch gen/log")
    assert diagnosed(agent) == [("stale-dependency", "gen")]
    sh(agent, "echo 2 > gen/a")
    assert diagnosed(agent) == []


def test_an_import_counts_only_if_it_resolves_to_the_ignored_path(project):
    files = {".gitignore": "config/\ntmp/\nlib/\n.internal/\n.old/\n", "src/app/__init__.py": "", "web/config.js": ""}
    files["src/app/a.py"] = (
        "import logging.config\nimport json as tmp\nfrom os import path as lib\nfrom .config import a\n"
    )
    main = project(registry("python -c pass; node -v"), files | {"web/a.js": "require('./config')\n"})
    main.write(dict.fromkeys(["config/mine.py", "tmp/a.py", "src/app/lib/thread_local.py", "web/.old/a.js"], ""))
    main.write({"web/.internal/h.js": "", "web/tmp/config/a.js": ""})
    assert (diagnosed(main), diagnosed(main.worktree("agent"))) == ([], [])
    main.commit({"src/app/a.py": "from app import (\n    lib,\n)\n"})
    assert diagnosed(main) == [("ignored-source", "src/app/lib")]


def test_a_check_that_could_not_run_has_not_failed_unless_the_project_lost_its_own_module(project, monkeypatch):
    tools.use(monkeypatch, "node")
    checks = """
        checks.crlf.command = "./crlf.sh"
        checks.later.command = "ls; ./crlf.sh"
        checks.variable.command = "T=nowhere; $T a"
        checks.module.command = "python -m nowhere"
        checks.npx.command = "npx --no-install eslint ."
        checks.deleted.command = "python -m own"
    """
    npx = """#!/bin/sh\necho 'npm error npx canceled due to missing packages and no YES option: ["eslint@9"]'; exit 1"""
    main = project(checks, {"crlf.sh": b"#!/bin/sh\r\ntrue\r\n", "own/__main__.py": "", ".gitignore": "node_modules\n"})
    sh(main, "chmod +x crlf.sh; rm -r own")
    main.commit({"node_modules/.bin/npx": npx})  # the real one asks the registry first
    reply = main.run("verify", text=True)
    rows = {
        line.split()[1]: line.split()[0]
        for line in reply.stdout.splitlines()
        if line.startswith(("  not-run", "  failed"))
    }
    assert rows == {**dict.fromkeys(["crlf", "later", "variable", "module", "npx"], "not-run"), "deleted": "failed"}
    assert "CRLF" in reply.stdout and "ran again" not in reply.stdout

"""Stale or foreign code that a check could pass on: inline installs, dropped packages, links and builds."""

import json
import os
import sys

import pytest

from tests.support import tools
from tests.support.doctoring import APP, BROKEN, diagnosed, fix, health, pyproject, registry
from tests.support.tools import sh

SITE = f".venv/lib/python3.{sys.version_info.minor}/site-packages"
STALE_VENV, STALE_MODULES = [("stale-dependency", ".venv")], [("stale-dependency", "node_modules")]


def under(main, command, repo=None):
    """Return the findings once the trunk registers this command."""
    main.commit({"foremerge.toml": registry(command)})
    return [gap for gap in diagnosed(repo or main) if gap != ("repository", "foremerge.toml")]


def node_project(version, **fields):
    wants = {"ms": version} if version else {}
    lock = {"packages": {f"node_modules/{name}": {"version": each} for name, each in wants.items()}}
    manifest = {"dependencies": wants, "scripts": {"test": "node test.js"}, **fields}
    return {"package.json": json.dumps(manifest, indent=2), "package-lock.json": json.dumps(lock, indent=2)}


@pytest.fixture
def node(project, monkeypatch):
    tools.use(monkeypatch, "node", "npm")
    files = {"test.js": "require('ms')\n", "tools/package.json": "{}", ".gitignore": "node_modules\n.claude\n"}
    main = project(registry("npm test"), files | node_project("1.0.0"))
    main.write({"node_modules/ms/package.json": '{"version": "1.0.0"}'})
    return main


def test_an_inline_npm_install_waives_only_what_it_certainly_provides(node):
    nested = node.worktree("agent", path=node.root / ".claude/agent")
    assert ("foreign-code", "node_modules") in under(node, "(cd tools && npm install) && npm test", nested)
    assert under(node, "npm ci && npm test", nested) == []
    node.write(node_project("2.0.0") | {"sure.sh": "set -eu\nnpm ci\nnpm test\n", "lax.sh": "npm ci\nnpm test\n"})
    for command in ("npm ci; npm test", "sh sure.sh"):
        assert under(node, command) == [], command
    for command in (
        "[ -d node_modules ] || npm ci; npm test",
        "sh lax.sh",
        "npm i -g a; npm test",
        "npm ci --dry-run; npm t",
    ):
        assert under(node, command) == STALE_MODULES, command


def test_a_dropped_node_package_is_stale_but_one_added_by_hand_is_not(node):
    node.commit({"node_modules/mine/package.json": "{}", "tool.js": "require('mine')\n"})
    assert diagnosed(node) == []
    agent = node.worktree("agent", node_project(None) | {"tool.js": None})
    assert diagnosed(agent) == []  # it will fail, and that is no fault of its environment
    node.commit(node_project(None) | {"test.js": ""})
    assert diagnosed(node) == []
    node.commit({"test.js": "require('ms')\n"})
    assert diagnosed(node) == STALE_MODULES
    fix(node)
    assert not (node.root / "node_modules/ms").exists()


def test_an_inline_pip_install_waives_only_what_it_certainly_provides(project, wheels):
    files = {"req.txt": "extra\n", "self.txt": "-e .\n", "src/helper.py": "", ".gitignore": ".venv\nbuild\n"}
    main = project(registry("runner"), APP | files)
    sh(main, "uv venv -q && uv pip install -q .")
    assert diagnosed(main) == []
    sh(main, "uv pip install -q extra==1")
    main.write({"requirements.txt": "extra==2\n"})
    assert under(main, "uv pip install -r requirements.txt && runner") == []
    assert under(main, "uv pip install -r req.txt && runner") == STALE_VENV
    main.commit({"src/helper.py": None, "requirements.txt": None})
    assert "helper.py" in health(main).findings[0].message
    for command in ("uv pip install . && runner", "uv pip install -r self.txt; runner", "uv sync && runner"):
        assert under(main, command) == [], command
    # This virtualenv has no pip, so the one on PATH would install elsewhere.
    for command in ("uv pip install -r req.txt && runner", "uv sync || true; runner", "pip install . && runner"):
        assert under(main, command) == STALE_VENV, command
    main.write({"build/lib/helper.py": ""})
    assert under(main, "uv pip install . && runner") == STALE_VENV


def test_a_dropped_python_package_and_a_linked_site_packages_are_reported(project, wheels):
    main = project(registry("uv run runner"), APP | {"pyproject.toml": pyproject("extra"), "tool.py": "import extra\n"})
    sh(main, "uv sync -q")
    main.commit()
    agent = main.worktree("agent")
    sh(agent, f"uv venv -q && rm -r {SITE} && ln -s {main.root}/{SITE} {SITE}")
    assert diagnosed(agent) == [("foreign-code", ".venv")]
    fix(agent)
    assert (main.root / SITE / "app.pth").read_text() == f"{main.root}/src"

    agent.commit({f"{SITE}/mine-1.dist-info/RECORD": "mine.py,,\n", "scratch.py": "import mine\n"})
    assert diagnosed(agent) == []
    sh(agent, "uv remove -q --no-sync extra")
    agent.commit()
    assert diagnosed(agent) == STALE_VENV
    fix(agent)
    assert not (agent.root / SITE / "extra.py").exists()


def test_a_global_pytest_is_accepted_only_if_it_can_import_the_project(project, wheels):
    main = project(registry("pytest -q"), APP | {"tests/test_a.py": "import app\n"})
    assert diagnosed(main) == [("missing-dependency", ".venv")]
    flat = {"src/app/__init__.py": None, "app/__init__.py": ""}
    for files in (
        {"pytest.ini": "[pytest]\npythonpath = src\n"},
        {"pytest.ini": None, "tests/conftest.py": "import sys\nsys.path.insert(0, 'src')\n"},
        {"tests/conftest.py": None, "tests/__init__.py": "", **flat},
    ):
        main.commit(files)
        assert diagnosed(main) == [], files
    main.commit({"tests/__init__.py": None})
    assert diagnosed(main) == [("missing-dependency", ".venv")]
    assert under(main, "python -m pytest") == []


def test_the_clean_checkout_makes_its_own_install_beside_an_active_editable_one(project, wheels, tmp_path):
    main, active = project(registry("runner"), APP), tmp_path / "active"
    sh(main, f"uv lock -q && uv venv -q {active} && uv pip install -q --python {active} -e .")
    main.commit()
    agent = main.worktree("agent", BROKEN)
    shell = {"VIRTUAL_ENV": str(active), "PATH": f"{active}/bin:{os.environ['PATH']}"}
    assert [each.verify("--clean", env=shell).code for each in (main, agent)] == [0, 1]
    assert (active / SITE.removeprefix(".venv/") / "app.pth").read_text() == f"{main.root}/src"


@pytest.mark.parametrize("trace", ["true", "false"])
@pytest.mark.parametrize(("build", "link"), [("dist", "cp -Rs"), (".build", "ln -s")])
def test_a_stale_or_linked_build_does_not_pass(project, monkeypatch, build, link, trace):
    tools.use(monkeypatch, "node")
    monkeypatch.setenv("FOREMERGE_TRACE", trace)
    files = {"src/a.js": "1", "test.js": f"require('./{build}/a.js')\n", ".gitignore": f"{build}\n"}
    main = project(registry("node test.js"), files)
    sh(main, f"mkdir -p {build} && cp src/a.js {build}")
    agent = main.worktree("agent", {"src/a.js": "throw 1"})
    sh(agent, f"{link} {main.root}/{build} {build}")
    main.commit({"src/a.js": "throw 2"})
    for each in (main, agent):
        sh(each, "node test.js")  # passes on the wrong code
        assert each.verify().code in (1, 3)


def test_a_build_that_a_setup_made_must_be_current(project, monkeypatch):
    tools.use(monkeypatch, "node", "npm")
    script = "mkdir -p lib/dist node_modules && cp lib/src/a.js lib/dist"
    scripts = {"build": "cp src/a.js dist"}
    files = {
        "lib/package.json": json.dumps({"name": "@shop/lib", "exports": {".": "./dist/a.js"}, "scripts": scripts}),
        "lib/src/a.js": "1",
        "app/index.js": "require('@shop/lib')\n",
        "app/test.js": "require('./index.js')\n",
        ".gitignore": "dist\nnode_modules\n",
    }
    main = project(registry("node --test app/test.js", f'[dependencies.node_modules]\nsetup = "{script}"'), files)
    fix(main)
    main.commit({"lib/src/a.test.js": "", "README.md": "new"})
    sh(main, "touch lib/src/a.js")
    assert diagnosed(main) == []
    main.commit({"lib/src/a.js": "2"})
    assert diagnosed(main) == [("stale-dependency", "lib/dist")]
    fix(main)
    assert (main.root / "lib/dist/a.js").read_text() == "2"

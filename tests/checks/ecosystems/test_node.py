"""Real installs by npm, pnpm and Yarn, from packages on disk."""

import io
import json
import tarfile

import pytest

from tests.support import tools
from tests.support.doctoring import diagnosed, fix, health, registry
from tests.support.repos import FAILED, VERIFIED, unverified
from tests.support.tools import sh

BROKEN = {"packages/lib/index.js": "module.exports = 0\n"}
NOT_READY = unverified("not-ready")


def tarball(version):
    manifest = json.dumps({"name": "runner", "version": version, "bin": {"runner": "cli.js"}})
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in {
            "package.json": manifest,
            "cli.js": "#!/usr/bin/env node\nrequire(process.cwd() + '/test')",
        }.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size, entry.mode = len(text), 0o755
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def manifest(manager, runner="1.0.0"):
    wants = {"lib": "workspace:*" if manager == "pnpm" else "*", "runner": f"file:./runner-{runner}.tgz"}
    fields = {"private": True, "workspaces": ["packages/*"], "scripts": {"test": "runner"}, "devDependencies": wants}
    return json.dumps({"name": "root", **fields})


@pytest.fixture
def workspace(project, monkeypatch):
    """Make an installed primary checkout whose test loads the workspace's package `lib`."""

    def make(manager="npm", command=("runner",), ignored="node_modules\n.claude/\n"):
        tools.use(monkeypatch, "node", manager)
        files = {
            "package.json": manifest(manager),
            "pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n" if manager == "pnpm" else None,
            "packages/lib/package.json": '{"name": "lib", "version": "1.0.0"}',
            "packages/lib/index.js": "module.exports = 42\n",
            "test.js": "require('assert').equal(require('lib'), 42)\n",
            ".gitignore": ignored,
            **{f"runner-{version}.tgz": tarball(version) for version in ("1.0.0", "2.0.0")},
        }
        main = project(registry(command), files)
        sh(main, f"{manager} install")
        main.commit()
        return main

    return make


@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn"])
def test_each_package_managers_install_is_diagnosed_and_fixed(workspace, manager):
    main = workspace(manager, [manager, "test"])
    assert diagnosed(main) == []
    if manager == "pnpm":  # it lays out other files when it writes the lockfile than when it follows one
        sh(main, "rm -r node_modules && pnpm install --frozen-lockfile")
    assert main.verify().outcome == VERIFIED
    agent = main.worktree("agent")
    reply = agent.verify()
    assert reply.outcome == NOT_READY
    (finding,) = reply.findings("missing-dependency")
    assert finding["path"] == "node_modules" and f"runs: {manager} " in finding["fix"]

    sh(agent, "ln -s ../main/node_modules .")
    assert diagnosed(agent) == [("foreign-code", "node_modules")]
    fix(agent)
    assert diagnosed(main) == []
    assert agent.verify().checks["test"]["reused"]
    agent.commit(BROKEN)
    assert agent.verify().outcome == FAILED

    sh(agent, "touch *lock*")
    assert diagnosed(agent) == []
    main.write({"package.json": manifest(manager, "2.0.0")})
    sh(main, f"{manager} install {'--no-frozen-lockfile' * (manager == 'pnpm')}")
    main.commit()
    agent.git("merge", "-q", "--no-edit", "main")
    assert (diagnosed(agent), diagnosed(main)) == ([("stale-dependency", "node_modules")], [])


def test_copied_and_linked_packages_are_reported(workspace):
    main = workspace()
    agent = main.worktree("agent", BROKEN)
    sh(agent, "cp -a ../main/node_modules .")
    assert diagnosed(agent) == []
    sh(agent, f"ln -sfn {main.root}/packages/lib node_modules/lib")
    assert diagnosed(agent) == [("foreign-code", "node_modules")]
    sh(agent, "rm -r node_modules && cp -RL ../main/node_modules . && node test.js")  # passes on the wrong code
    assert diagnosed(agent) == [("stale-dependency", "node_modules")]
    fix(agent)
    assert agent.verify().outcome == FAILED
    sh(agent, "rm -r node_modules/runner")
    assert "runner is not installed" in health(agent).findings[0].message


@pytest.mark.parametrize("command", [["node", "test.js"], "$NODE node test.js"], ids=["direct", "computed"])
def test_a_nested_worktree_must_not_load_the_primary_checkouts_packages(workspace, command):
    main = workspace(command=command, ignored="node_modules\n")
    agent = main.worktree("agent", BROKEN, path=main.root / ".claude/worktrees/agent")
    sh(agent, "node test.js")  # passes on the wrong code
    reply = agent.verify()
    assert reply.outcome == NOT_READY
    assert f"{main.root}/node_modules" in reply.findings("foreign-code")[0]["message"]
    reply = main.verify()
    assert (reply.outcome, reply.data["findings"]) == (VERIFIED, [])
    fix(agent)
    assert agent.verify().outcome == FAILED

    main.write({"node_modules/phantom/index.js": ""})
    assert diagnosed(agent) == []
    agent.commit({"test.js": "require('phantom')\n"})
    assert diagnosed(agent) == [("foreign-code", "node_modules")]


def test_a_build_that_only_the_primary_checkout_has_is_never_a_failure(workspace):
    main = workspace(ignored="node_modules\ndist\n")
    package = '{"name": "lib", "version": "1.0.0", "main": "dist/lib.js"}'
    main.commit({"packages/lib/package.json": package, "packages/lib/index.js": None, "packages/lib/dist/lib.js": ""})
    agent = main.worktree("agent")
    sh(agent, "cp -a ../main/node_modules .")
    reply = agent.verify()
    assert (reply.outcome, reply.data["findings"][0]["path"]) == (NOT_READY, "packages/lib/dist/lib.js")


def test_a_package_json_that_no_check_uses_needs_no_install(project):
    files = {"package.json": manifest("npm"), "ci.sh": "#!/bin/sh\ngrep -q project README.md\n"}
    main = project(registry(["./ci.sh"]), files | {".gitignore": "node_modules\n.claude\n"})
    main.write({"node_modules/runner/index.js": ""})
    reply = main.worktree("agent", path=main.root / ".claude/agent").verify()
    assert (reply.outcome, reply.data["findings"]) == (VERIFIED, [])


def test_a_subfolder_with_no_lockfile_and_no_gitignore_is_left_clean(project, monkeypatch):
    tools.use(monkeypatch, "node", "npm")
    package = json.dumps({"devDependencies": {"runner": "file:./runner.tgz"}, "scripts": {"test": "runner"}})
    files = {"web/package.json": package, "web/runner.tgz": tarball("1.0.0"), "web/test.js": ""}
    main = project(registry("npm --prefix web test"), files)
    assert diagnosed(main) == [("missing-dependency", "web/node_modules")]
    fix(main)
    assert main.verify().outcome == VERIFIED


def test_node_with_no_packages_needs_no_install(project, monkeypatch):
    tools.use(monkeypatch, "node")
    package = json.dumps({"devDependencies": {"prettier": "^3.0.0"}})
    assert (
        diagnosed(project(registry(["node", "test.js"]), {"package.json": package, "test.js": "require('fs')"})) == []
    )


def test_without_a_lockfile_the_installed_version_must_be_in_the_range(project):
    main = project(registry("true || node test.js"), {".gitignore": "node_modules\n"})
    main.write({"node_modules/lib/package.json": '{"version": "2.1.0"}'})
    for wanted, is_stale in {">=1 <2": True, "1.x": True, "^1 || ^2": False, "latest": False, "npm:b@1": False}.items():
        main.commit({"package.json": json.dumps({"dependencies": {"lib": wanted}})})
        assert diagnosed(main) == ([("stale-dependency", "node_modules")] if is_stale else []), wanted

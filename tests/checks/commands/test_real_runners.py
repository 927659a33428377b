"""The real task runners and wrappers start the scripts that the analysis says they do."""

import json
import os
from fnmatch import fnmatchcase

import pytest

from checks.commands.analysis import Files, analyze_command
from checks.commands.settings import describe_change
from tests.support import tools
from tests.support.doctoring import registry
from tests.support.python_runs import use_runners
from tests.support.repos import FAILED, VERIFIED, Repo
from tests.support.tools import TOOLS, sh

SCRIPT = {"suite.sh": "#!/bin/sh\necho THE-SUITE-RAN\n"}
# No tool may report usage, look for a newer release or fetch anything.
OFFLINE = {
    "DO_NOT_TRACK": "1",
    "COMPOSER_DISABLE_NETWORK": "1",
    "COMPOSER_ALLOW_SUPERUSER": "1",
    "DENO_NO_UPDATE_CHECK": "1",
    "MISE_OFFLINE": "1",
    "MISE_TRUSTED_CONFIG_PATHS": "/",
    "NX_NO_CLOUD": "true",
    "NX_ISOLATE_PLUGINS": "false",
    "PDM_CHECK_UPDATE": "false",
    "PDM_USE_VENV": "false",
    "TURBO_NO_UPDATE_NOTIFIER": "1",
    "TURBO_TELEMETRY_DISABLED": "1",
    "UV_OFFLINE": "1",
    "VIRTUALENV_NO_SEED": "1",
    "npm_config_offline": "true",
}
HATCH = '[envs.default]\ndetached = true\ninstaller = "uv"\nscripts.t = "u {args}"\nscripts.u = "sh suite.sh"'
TOX = "[testenv:t]\nskip_install = true\nallowlist_externals = sh\ncommands = sh {toxinidir}/suite.sh {posargs}"
NOX = "import nox\n@nox.session(python=False)\ndef t(s): s.run('sh', 'suite.sh')"
PDM = '[project]\nname = "a"\nversion = "1"\n[tool.pdm.scripts]\nt.composite = ["u"]\nu.cmd = ["sh", "suite.sh"]'
POE = '[tool.poe]\nexecutor.type = "simple"\ntasks.t = ["u"]\ntasks.u.shell = "sh suite.sh"'
NX = {"nx.json": '{"targetDefaults": {"test": {"cache": true, "inputs": []}}}'}
TASKFILE = "version: 3\nvars: {C: sh suite.sh}\ntasks: {default: {deps: [u]}, u: {cmds: ['{{.C}}']}}"


@pytest.fixture
def use(monkeypatch):
    def use(*programs):
        monkeypatch.setenv("PATH", str(TOOLS / "task-runners/node_modules/.bin"), prepend=os.pathsep)
        use_runners(monkeypatch)
        tools.use(monkeypatch, *programs)
        for name, value in OFFLINE.items():
            monkeypatch.setenv(name, value)

    return use


def tree(files):
    return Files(files.get, lambda name: [path for path in files if fnmatchcase(path.rpartition("/")[2], name)])


def assert_runs_and_protects_the_suite(folder, command, files):
    repo = Repo(folder / "project")
    repo.write(files)
    assert "THE-SUITE-RAN" in sh(repo, command)
    found = analyze_command(command, ".", tree(files))
    assert "suite.sh" in found.scripts
    return found


@pytest.mark.parametrize(
    ("command", "path", "text"),
    [
        ("hatch run t", "hatch.toml", HATCH),
        ("tox -e t", "tox.ini", TOX),
        ("nox -s t", "noxfile.py", NOX),
        ("pdm run t", "pyproject.toml", PDM),
        ("poe t", "pyproject.toml", POE),
        (f"{TOOLS}/taskipy/bin/task t", "pyproject.toml", '[tool.taskipy.tasks]\nt = "true"\npre_t = "sh suite.sh"'),
        ("task", "Taskfile.yml", TASKFILE),
        ("mise run t", "mise.toml", '[tasks]\nt.depends = ["u"]\nu.run = "sh suite.sh"'),
        ("composer t", "composer.json", '{"scripts": {"t": ["@u"], "u": "sh suite.sh"}}'),
        ("deno task t", "deno.jsonc", '{"tasks": {"t": {"dependencies": ["u"]}, /* note */ "u": "sh suite.sh",}}'),
        ("run-s 't:*'", "package.json", '{"scripts": {"t:a": "sh suite.sh"}}'),
        ("just t", "justfile", 'alias t := test\nunit only="a:b" *rest:\n    sh suite.sh\ntest: unit\n'),
    ],
    ids=lambda value: os.path.basename(value.split()[0])[:16],
)
def test_a_task_runner_runs_the_task_that_is_protected(tmp_path, use, command, path, text):
    use(command.split()[0])
    files = SCRIPT | {path: text}
    found = assert_runs_and_protects_the_suite(tmp_path, command, files)
    edited = tree(files | {path: text.replace("suite.sh", "other.sh")})
    assert path in found.scripts or any(describe_change(each, tree(files), edited) for each in found.settings)


@pytest.mark.parametrize(
    "command",
    [
        "env -u A nice -n 1 nohup timeout -k 1 60 flock -w 60 lock sh suite.sh",
        "echo a | xargs -n 1 sh suite.sh",
        "xvfb-run -a -s '-screen 0 64x64x8' sh suite.sh",
        "cross-env A=1 sh suite.sh",
        "c8 --reporter none sh suite.sh",
        "nyc --reporter none sh suite.sh",
        "npx --no cross-env sh suite.sh",
        "bunx --no-install cross-env sh suite.sh",
        "uvx python -c 'print(1)' && uv run --no-project sh suite.sh",
        "composer exec -- 'sh' suite.sh",
    ],
    ids=lambda value: value.split()[0],
)
def test_a_wrapper_starts_the_command_that_follows_it(tmp_path, use, command):
    use(command.split()[0])
    local = f'#!/bin/sh\nexec {TOOLS}/task-runners/node_modules/.bin/cross-env "$@"\n'
    files = SCRIPT | {"package.json": "{}", "composer.json": "{}", "node_modules/.bin/cross-env": local}
    found = assert_runs_and_protects_the_suite(tmp_path, command, files)
    assert ("sh", "suite.sh") in [call.argv for call in found.invocations], "it is followed, not only guessed"


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        ("turbo run test", {"turbo.json": '{"tasks": {"test": {"inputs": ["package.json"]}}}'}),
        ("nx run-many -t test", NX),
        ("lerna run test", NX | {"lerna.json": '{"version": "1.0.0"}'}),
    ],
    ids=["turbo", "nx", "lerna"],
)
def test_a_monorepo_runners_cache_does_not_answer_for_a_check(project, use, command, settings):
    use(command.split()[0])
    root = {"name": "all", "workspaces": ["a"], "packageManager": "npm@10.0.0"}
    files = {
        "package.json": json.dumps(root),
        "a/package.json": '{"name": "a", "version": "1.0.0", "scripts": {"test": "grep -q good ../state.txt"}}',
        "state.txt": "good\n",
        ".gitignore": "node_modules\n.turbo\n.nx\n",
    }
    main = project(registry(command, f"pass_env = {json.dumps([*OFFLINE])}"), files | settings)
    sh(main, f"npm install --silent && ln -s {TOOLS}/task-runners/node_modules/nx node_modules/")
    main.commit()
    reply = main.verify()
    assert reply.outcome == VERIFIED, reply.stdout
    main.commit({"state.txt": "bad\n"})
    assert main.verify().outcome == FAILED
    settings = analyze_command(command, ".", tree(files)).settings
    edited = tree(files | {"a/package.json": '{"scripts": {"test": "true"}}'})
    assert any(describe_change(each, tree(files), edited) for each in settings)


def test_a_taskfile_that_includes_itself_is_read_once():
    files = {"Taskfile.yml": "includes: {a: Taskfile.yml}\ntasks: {t: {deps: ['a:t'], cmds: [sh suite.sh]}}"}
    assert analyze_command("task t", ".", tree(files | SCRIPT)).scripts == ["suite.sh"]


def test_a_trace_protects_the_script_that_a_pixi_task_starts(project, use):
    use("pixi")
    manifest = '[workspace]\nchannels = []\nplatforms = ["linux-64", "linux-aarch64"]\n[tasks]\nt = "sh suite.sh"'
    main = project(registry("pixi run t"), SCRIPT | {"pixi.toml": manifest, ".gitignore": ".pixi\n"})
    sh(main, "pixi lock")
    main.commit()
    reply = main.worktree("agent", {"suite.sh": "true\n"}).verify()
    if not reply.checks["test"]["traced"]:
        pytest.skip("this machine cannot trace")
    assert reply.data["reasons"] == ["protected-path"]

"""What the doctor finds and fixes in any ecosystem: declared paths, ignored source, submodules, links."""

import subprocess
import sys

import pytest

from checks.install.roles import role_of
from gate.registry import active_registry
from gate.workspace import Workspace
from tests.support import tools
from tests.support.doctoring import diagnosed, fix, health, registry
from tests.support.repos import FAILED, VERIFIED, finish, unverified
from tests.support.tools import sh

NOT_READY = unverified("not-ready")
GENERATED = '[dependencies.gen]\nsetup = "mkdir -p gen && cp schema.txt gen/out.txt"\ninputs = ["schema.*"]\n'
SCHEMA = {"schema.txt": "one\n", ".gitignore": "gen\n.env\n"}
PYTHON = ["python", "-c", "import sys; sys.path.insert(0, 'src'); import app"]


def test_fix_copies_and_generates_dependencies_without_printing_secrets(project):
    main = project(
        registry("test -s .env && test -s gen/out.txt", GENERATED + '[dependencies.".env"]\ncopy = true'), SCHEMA
    )
    agent = main.worktree("agent")
    assert "here and in the primary checkout" in health(agent).findings[1].message
    main.write({".env": "TOKEN=hunter2\n"})
    (main.root / ".env").chmod(0o600)
    replies = [agent.verify(), agent.run("doctor", text=True), agent.run("doctor", "--fix", text=True), agent.verify()]
    assert [reply.code for reply in replies] == [3, 3, 0, 0]
    assert {finding["path"] for finding in replies[0].findings("missing-dependency")} == {".env", "gen"}
    assert not any("hunter2" in reply.stdout + reply.stderr for reply in replies)
    assert (agent.root / ".env").stat().st_mode & 0o777 == 0o600
    agent.write({".env": "TOKEN=mine\n"})
    fix(agent)
    assert (agent.root / ".env").read_text() == "TOKEN=mine\n"


def test_generated_code_is_stale_when_its_inputs_change_until_anyone_regenerates_it(project):
    agent = project(registry(["cmp", "schema.txt", "gen/out.txt"], GENERATED), SCHEMA).worktree("agent")
    fix(agent)
    sh(agent, "touch schema.txt")
    assert diagnosed(agent) == []
    agent.commit({"schema.txt": "two\n"})
    sh(agent, "touch gen/out.txt")
    assert diagnosed(agent) == [("stale-dependency", "gen")]
    sh(agent, "cp schema.txt gen/out.txt")
    assert diagnosed(agent) == []
    agent.commit({"schema.new": ""})
    assert "schema.new" in health(agent).findings[0].message
    fix(agent)


@pytest.mark.parametrize("how", ["copied", "outrun", "touched"])
def test_staleness_of_generated_code_with_no_setup_record(project, how):
    main = project(registry(["true"], GENERATED), SCHEMA)
    sh(main, "mkdir gen && cp schema.txt gen/out.txt")
    if how == "copied":
        main = main.worktree("agent", {"schema.txt": "two\n"})
        sh(main, "cp -R ../main/gen .")
    else:
        main.commit({"schema.txt": "two\n" if how == "outrun" else "one\n"})
    assert diagnosed(main) == ([] if how == "touched" else [("stale-dependency", "gen")])


def test_a_declared_link_into_another_checkout_is_never_written_through(project):
    main = project(registry(["true"], GENERATED), SCHEMA)
    fix(main)
    agent = main.worktree("agent", {"schema.txt": "two\n"})
    sh(agent, "ln -s ../main/gen .")
    assert diagnosed(agent) == [("foreign-code", "gen")]
    fix(agent)
    assert [(each.root / "gen/out.txt").read_text() for each in (main, agent)] == ["one\n", "two\n"]


def test_a_failed_setup_is_reported_with_its_output(project, tmp_path):
    setup = f'[dependencies.gen]\nsetup = "mkdir -p gen; echo disk on fire; test -e {tmp_path}/repaired"'
    agent = project('policy = "advisory"\n' + registry(["true"], setup), SCHEMA).worktree("agent", {"a.txt": ""})
    assert agent.run("accept").code == 3  # there is a fix to try first
    reply = agent.run("doctor", "--fix", text=True)
    assert reply.code == 3 and "| disk on fire" in reply.stdout
    assert diagnosed(agent) == [("stale-dependency", "gen")]
    assert agent.verify().outcome == NOT_READY
    assert agent.run("accept").data["acceptance_reason"] == "not-ready"
    (tmp_path / "repaired").touch()
    fix(agent)


def test_a_setup_that_was_killed_is_half_installed(project):
    main = project(registry(["true"], '[dependencies.gen]\nsetup = "mkdir gen; sleep 600"'), SCHEMA)
    process = main.start("doctor", "--fix")
    while not (main.root / "gen").exists():
        assert process.poll() is None
    process.kill()
    finish(process)
    reply = main.verify()
    assert reply.outcome == NOT_READY and reply.data["fixable"]


def test_fix_leaves_nothing_uncommitted_and_ignores_only_its_own_files(project):
    line = "mkdir gen a.egg-info; touch gen/a.py a.egg-info/PKG-INFO uv.lock _version.py agents_work.py"
    line += "; date > b.egg-info/PKG-INFO"
    declared = f'[dependencies.gen]\nsetup = "{line}"\n[dependencies."local [1].cfg"]\ncopy = true\n'
    main = project(registry(["true"], declared), {"b.egg-info/PKG-INFO": ""})
    agent = main.worktree("agent")
    main.write({"local [1].cfg": ""})
    assert health(agent, fix=True).ready
    assert agent.git("status", "--porcelain") == "?? agents_work.py"


def test_fix_can_run_concurrently_across_and_within_worktrees(project, tmp_path):
    library = project(files={"lib.txt": "lib\n"}, name="library")
    main = project(registry(["cat", "sub/lib.txt"], '[dependencies.gen]\nsetup = ["mkdir", "gen"]'), SCHEMA)
    main.git("submodule", "add", "-q", library.root, "sub")
    main.commit()
    fleet = [main.worktree(f"agent{number}") for number in range(3)]
    assert diagnosed(fleet[0]) == [("missing-dependency", "gen"), ("missing-dependency", "sub")]
    running = [each.start("doctor", "--fix") for each in [*fleet, fleet[0]]]
    assert [finish(process).code for process in running] == [0] * 4


def test_an_empty_submodule_is_reported_and_fixed(project):
    library = project(files={"lib.txt": "lib\n"}, name="library")
    main = project(registry(["cat", "libs/my sub/lib.txt"]))
    main.git("submodule", "add", "-q", library.root, "libs/my sub")
    main.commit()
    agent = main.worktree("agent")
    reply = agent.verify()
    assert reply.outcome == NOT_READY
    assert [finding["path"] for finding in reply.findings("missing-dependency")] == ["libs/my sub"]
    fix(agent)
    assert agent.verify().outcome == VERIFIED


def test_a_submodule_that_git_never_updates_is_not_reported(project):
    library = project(files={"lib.txt": "lib\n"}, name="library")
    main = project(registry(["true"]))
    main.git("submodule", "add", "-q", library.root, "lib#1")
    main.commit()
    agent = main.worktree("agent")
    assert diagnosed(agent) == [("missing-dependency", "lib#1")]
    agent.git("config", "-f", ".gitmodules", "submodule.lib#1.update", "none")
    assert diagnosed(agent) == []


def test_an_lfs_pointer_is_reported(project, monkeypatch):
    tools.use(monkeypatch, "git-lfs")
    main = project(registry(["grep", "-q", "payload", "data.bin"]))
    sh(main, "git lfs install --skip-repo && git lfs track '*.bin'")
    main.commit({"data.bin": "payload\n"})
    main.with_remote()
    sh(main, "git worktree add -q ../agent", GIT_LFS_SKIP_SMUDGE="1")
    agent = type(main)(main.root.with_name("agent"))
    assert (diagnosed(main), diagnosed(agent)) == ([], [("missing-dependency", "data.bin")])
    fix(agent)
    assert agent.verify().outcome == VERIFIED


def test_worktreeinclude_names_what_to_copy_but_never_an_install(project):
    files = {
        ".gitignore": ".env*\n.claude/\n.venv/\nsecret\n",
        ".worktreeinclude": "\ufeff.env*\r\n.claude/a.json\r\n.venv/\r\n",
    }
    main = project(registry(["true"]), files)
    main.write({".env.local": "", ".claude/a.json": "", ".claude/b.json": "", ".venv/pyvenv.cfg": "", "secret": ""})
    agent = main.worktree("agent")
    assert {(each.path, each.blocking) for each in health(agent).findings} == {
        (".env.local", True),
        (".claude/a.json", False),
    }
    fix(agent)
    assert agent.git("ls-files", "--others").split() == [".claude/a.json", ".env.local"]


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude"])
@pytest.mark.parametrize("in_primary", [False, True])
def test_importing_an_ignored_file_blocks_the_check(project, rules, in_primary):
    main = project(registry(PYTHON), {"src/app/__init__.py": "", rules: "# builds\nlib/\n"})
    agent = main if in_primary else main.worktree("agent")
    agent.commit({"src/app/__init__.py": "from app.lib import util\n", "src/app/lib/util.py": ""})
    reply = agent.verify()
    assert reply.outcome == NOT_READY
    (finding,) = reply.findings("ignored-source")
    assert finding["path"] == "src/app/lib" and "2:lib/" in finding["message"] and rules in finding["message"]
    sh(agent, finding["fix"])
    agent.commit()
    assert diagnosed(agent) == []


def test_ignored_source_that_python_imports_or_loads_by_itself_is_reported(project):
    files = {"app.py": "import os, helper\nfrom lib import a\n", ".gitignore": "conftest.py\nhelper.py\nlib/\n"}
    agent = project(registry(["python", "-m", "pytest"]), files).worktree("agent")
    for path in ["conftest.py", "helper.py", "lib/a.py"]:
        agent.write({path: '"""Ids are generated by the server."""'})
        assert [kind for kind, _ in diagnosed(agent)] == ["ignored-source"], path
        agent.write({path: None})


@pytest.mark.parametrize("trace", ["true", "false"])
def test_a_check_that_needs_an_ignored_file_does_not_pass_however_it_loads_it(project, monkeypatch, trace):
    tools.use(monkeypatch, "node")
    commands = {
        "src/app/build/a.py": "python -c 'import src.app.build.a'",
        "src/app/plugin.py": "python src/app/plugin.py",
        "runner.py": "python -m runner",
        "lib/util.sh": ". lib/util.sh",
        ".internal/h.js": "node test.js",
    }
    checks = "".join(f'checks.c{number}.command = "{line}"\n' for number, line in enumerate(commands.values()))
    files = {".gitignore": "\n".join(commands), "src/app/__init__.py": "", "test.js": "require('./.internal/h.js')"}
    agent = project(checks, files).worktree("agent")
    agent.write(dict.fromkeys(commands, ""))
    sh(agent, "; ".join(commands.values()))
    reply = agent.verify(env={"FOREMERGE_TRACE": trace})
    assert reply.outcome != VERIFIED and "passed" not in [check["status"] for check in reply.checks.values()]
    assert len(reply.findings("clean-checkout")) == len(commands)


def test_ignored_source_that_node_requires_is_reported(project):
    files = {"test.js": "require('./lib/util')\n", "lib/util.js": "", ".gitignore": "lib/\n"}
    assert diagnosed(project(registry(["node", "test.js"]), files)) == [("ignored-source", "lib")]


def test_malformed_manifests_are_left_for_the_checks_own_tools_to_refuse(project):
    names = "package.json package-lock.json pyproject.toml poetry.lock Cargo.toml go.mod composer.json setup.py tox.ini"
    main = project(registry("true || (npm test; python a.py; cargo test; go test; composer test)"))
    sh(main, "python -m venv --without-pip .venv; mkdir node_modules")
    texts = [
        b"\xff{",
        "[]",
        '{"dependencies": 3, "workspaces": {"packages": 4}, "scripts": [], "packages": {"node_modules/a": 1}}',
        "project = {name=3, dependencies=4}\npackage = [1]\n[tool.poetry]\ndependencies.a.version = []\ngroup.a = 1",
    ]
    for text in texts:
        main.commit(dict.fromkeys(names.split(), text))
        assert {kind for kind, _ in diagnosed(main)} <= {"stale-dependency"}


def test_source_that_a_check_generates_is_not_reported_as_ignored_source(project):
    files = {"src/app/__init__.py": "from . import made\n", ".gitignore": "made.py\n"}
    agent = project(registry("touch src/app/made.py; PYTHONPATH=src python -c 'import app'"), files).worktree("agent")
    assert agent.verify().outcome == VERIFIED
    assert agent.verify().checks["test"]["reused"]


@pytest.mark.parametrize("command", [PYTHON, "true; ls; PYTHONPATH=src python -c 'import app'"], ids=["bare", "script"])
def test_generated_code_that_only_the_primary_checkout_has_is_never_a_failure(project, command):
    main = project(registry(command), {"src/app/__init__.py": "import app.proto\n", ".gitignore": "proto/\n"})
    main.write({"src/app/proto/a_pb2.py": ""})
    reply = main.worktree("agent").verify()
    assert reply.outcome == NOT_READY
    assert [finding["path"] for finding in reply.findings("missing-dependency")] == ["src/app/proto"]
    assert diagnosed(main) == []


def test_links_into_another_checkout_are_foreign_code(project, tmp_path):
    main = project(registry(PYTHON), {"src/app/__init__.py": "", ".gitignore": "gen\n"})
    main.write({"src/gen/a_pb2.py": ""})
    agent = main.worktree("agent")
    sh(agent, f"ln -s {main.root}/src/gen src/gen")
    assert diagnosed(agent) == [("foreign-code", "src/gen")]
    fix(agent)
    sh(agent, "ln -s src/app inner && ln -s ../main/src/app outer")
    agent.commit()
    assert diagnosed(agent) == [("foreign-code", "outer")]


def test_the_outside_target_of_a_tracked_link_is_in_the_cache_key(project, tmp_path):
    (tmp_path / "state").write_text("good")
    main = project(registry(["grep", "good", "link"]))
    (main.root / "link").symlink_to(tmp_path / "state")
    main.commit()
    assert main.verify().outcome == VERIFIED
    (tmp_path / "state").write_text("bad")
    assert main.verify().outcome == FAILED


def test_programs_that_would_not_start_are_reported(project):
    checks = "".join(
        f'[checks.{name}]\ncommand = ["{path}"]\n'
        for name, path in zip("abc", ["nowhere", "./plain", "./orphan"], strict=True)
    )
    main = project(checks, {"plain": "true\n", "orphan": "#!/usr/bin/env nowhere\n"})
    found = {finding.check: finding for finding in health(main).findings}
    assert {finding.kind for finding in found.values()} == {"missing-program"} and len(found) == 3
    assert found["b"].fix == "chmod +x ./plain"


def test_a_failure_is_reported_with_its_likely_causes(project):
    checks = """
        checks.program.command = ["make"]
        checks.pretence.command = "exit 127"
        checks.module.command = ["python", "-c", "import nowhere"]
        checks.variable.command = ["python", "-c", "import os; os.environ['API_TOKEN']"]
        checks.settings.command = "echo DATABASE_URL is not set; exit 1"
    """
    main = project(checks, {"Makefile": "all:\n\tnowhere --check\n", ".gitignore": ".env\n"})
    main.write({".env": "DATABASE_URL=hunter2\n"})
    reply = main.worktree("agent").verify(env={"API_TOKEN": "hunter2"})
    assert {name for name, check in reply.checks.items() if check["status"] != "failed"} == {"program"}
    assert {(each["check"], each["kind"], each["path"]) for each in reply.data["findings"]} == {
        ("program", "missing-program", "nowhere"),
        ("module", "missing-dependency", "nowhere"),
        ("variable", "withheld-variable", None),
        ("settings", "missing-dependency", ".env"),
    }
    assert "hunter2" not in reply.stdout


def test_doctor_all_shows_each_check_in_each_worktree(project):
    main = project(registry(["true"], '[checks.lint]\ncommand = ["true"]\nneeds = []\n' + GENERATED), SCHEMA)
    fix(main)
    agent, gone = main.worktree("agent"), main.worktree("gone")
    sh(main, f"rm -r {gone.root}")
    assert main.verify("--clean").outcome == VERIFIED
    reply = main.run("doctor", "--all", text=True)
    assert reply.code == 3
    assert [line.split() for line in reply.stdout.splitlines()[-4:-1]] == [
        ["WORKTREE", "BRANCH", "test", "lint"],
        [str(main.root), "main", "ready", "ready"],
        [str(agent.root), "agent", "missing-dependency", "ready"],
    ]
    assert f"{gone.root} is gone" in reply.stdout
    assert main.run("doctor", "--all", "--fix").data["ready"] and (agent.root / "gen").exists()


def test_a_missing_hooks_folder_is_mentioned_and_blocks_nothing(main):
    main.git("config", "core.hooksPath", ".husky/_")
    assert health(main).ready and diagnosed(main) == [("repository", ".husky/_")]


def test_role_of_says_which_ignored_paths_are_safe_to_delete(project):
    declared = GENERATED + '[dependencies.".env"]\ncopy = true\n[dependencies.".env.b"]\ncopy = true\n'
    ignored = "gen\n.env*\n*.out\n*.txt~\nnode_modules\n"
    main = project(registry("touch run.out", declared), SCHEMA | {".gitignore": ignored})
    main.write({".env": "a", ".env.b": "b"})
    agent = main.worktree("agent")
    fix(agent)
    assert agent.verify().outcome == VERIFIED
    agent.write({".env.b": "edited", "notes/a.txt~": "", "node_modules/a.js": "", "old/__pycache__/a.pyc": ""})
    with Workspace(agent.root) as workspace:
        checkout, rules = workspace.checkout(), active_registry(workspace)
        assert {path: role_of(checkout, rules.registry, path) for path in checkout.ignored} == {
            ".env": "copy",
            ".env.b": None,
            "gen/": "dependency",
            "node_modules/": "dependency",
            "notes/": None,
            "old/": "cache",
            "run.out": "output",
        }


def test_a_warm_diagnosis_starts_no_process_and_loads_only_what_it_needs(project):
    files = {"pyproject.toml": '[project]\nname = "app"\n', "package.json": "{}", "Cargo.toml": "", **SCHEMA}
    main = project(registry(["python", "-c", "pass"], GENERATED), files)
    sh(main, "python -m venv --without-pip .venv")
    agent = main.worktree("agent")
    sh(agent, "python -m venv --without-pip .venv && mkdir gen")
    script = """if True:
        import os, pathlib, subprocess, sys
        from checks.doctor.diagnosis import diagnose
        from gate.registry import active_registry
        from gate.workspace import Workspace
        workspace = Workspace(pathlib.Path())
        checkout, registry = workspace.checkout(), active_registry(workspace).registry
        sys.addaudithook(lambda event, arguments: event == "subprocess.Popen" and print(arguments[1]))
        assert not diagnose(checkout, registry, registry.checks.values(), os.environ).findings
        unwanted = ("packaging", "pathspec", "tomllib", "checks.ecosystems.node", "checks.ecosystems.rust")
        unwanted += ("checks.ecosystems.python.installers", "checks.ecosystems.importers")
        unwanted += ("yaml", "nodesemver", "dependency_groups", "dotenv")
        print(*(name for name in unwanted if name in sys.modules), end="")
    """
    runs = (subprocess.check_output([sys.executable, "-c", script], cwd=agent.root, text=True) for _ in range(3))
    assert next(runs) != "" and list(runs)[-1] == ""

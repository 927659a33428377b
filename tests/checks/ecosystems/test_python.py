"""Real virtualenvs, made by pip, uv and Poetry, and every way that one can load the wrong code."""

import os
import subprocess
import sys

import pytest

from tests.support import tools
from tests.support.doctoring import APP, BROKEN, GOOD, diagnosed, fix, health, pyproject, registry, write_wheel
from tests.support.repos import FAILED, VERIFIED, unverified
from tests.support.tools import sh

INSTALL = "uv venv -q && uv pip install -q -e ."
NOT_READY = unverified("not-ready")
SITE = f"lib/python3.{sys.version_info.minor}/site-packages"


@pytest.fixture
def app(project, wheels):
    """Make a primary checkout that has its own editable install, and a lockfile unless told otherwise."""

    def make(command=("runner",), files=None, *, more="", install="uv sync -q"):
        main = project(registry(command, more), APP | (files or {}))
        sh(main, install)
        main.commit()
        return main

    return make


def test_pip_makes_a_fresh_worktree_ready_though_nothing_is_declared_or_ignored(app):
    main = app(files={".gitignore": "__pycache__/\n"}, install=INSTALL)
    agent = main.worktree("agent")
    reply = agent.verify()
    assert reply.outcome == NOT_READY
    (finding,) = reply.data["findings"]
    assert (finding["kind"], finding["path"], finding["check"]) == ("missing-dependency", ".venv", "test")
    assert "uv venv --quiet --allow-existing .venv && uv pip install -e ." in finding["fix"]
    assert agent.run("doctor").code == 3
    assert agent.run("doctor", "--fix").code == 0
    assert agent.git("status", "--porcelain") == ""
    assert agent.verify().outcome == VERIFIED

    twin = main.worktree("twin")
    fix(twin)
    assert twin.verify().checks["test"]["reused"]
    agent.commit(BROKEN)
    assert agent.verify().outcome == FAILED


def test_uv_installs_share_a_pass_until_a_package_differs(app):
    main = app()
    assert main.verify().outcome == VERIFIED
    agent = main.worktree("agent")
    assert "uv sync --frozen" in health(agent).findings[0].fix
    fix(agent)
    assert agent.verify().checks["test"]["reused"]
    sh(agent, "uv pip install -q extra")
    assert not agent.verify().checks["test"]["reused"]


@pytest.mark.parametrize(
    "command",
    [
        [".venv/bin/runner"],
        ["python", "tests/check.py"],
        ["uv", "run", "runner"],
        ["make", "test"],
        ["./ci.sh"],
        "source .venv/bin/activate && runner",
        "${PYTHON:-python3} tests/check.py",
        'top=$(git rev-parse --git-common-dir)/..; "$top/.venv/bin/runner"',
        'top=$(pwd); . "$top/.venv/bin/activate"; runner',
    ],
    ids=str,
)
def test_the_virtualenv_is_diagnosed_however_the_command_is_written(app, command):
    main = app(command, {"Makefile": "TOOL = runner\ntest:\n\t$(TOOL)\n", "ci.sh": "#!/bin/sh\nexec runner\n"})
    assert diagnosed(main) == []
    agent = main.worktree("agent", BROKEN)
    assert diagnosed(agent) == [("missing-dependency", ".venv")]
    (agent.root / ".venv").symlink_to(main.root / ".venv")
    assert diagnosed(agent) == [("foreign-code", ".venv")]


def test_the_primary_checkouts_active_virtualenv_is_never_used(app):
    main = app()
    agent, venv = main.worktree("agent", BROKEN), main.root / ".venv"
    active = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{os.environ['PATH']}", "PYTHONPATH": f"{main.root}/src"}
    assert agent.verify(env=active).outcome == NOT_READY
    assert agent.verify(env={"PATH": f"../main/.venv/bin:{os.environ['PATH']}"}).outcome == NOT_READY
    assert agent.run("doctor", "--fix", env=active).code == 0
    assert agent.verify(env=active).outcome == FAILED
    assert diagnosed(main) == []


@pytest.mark.parametrize("how", ["ln -s ../main/.venv .venv", "cp -a ../main/.venv ."])
def test_a_linked_or_copied_virtualenv_is_moved_aside_and_the_original_is_untouched(app, how):
    main = app(["uv", "run", "runner"])
    agent = main.worktree("agent", BROKEN)
    sh(agent, how)
    before = {path: path.lstat().st_mtime_ns for path in (main.root / ".venv").rglob("*")}
    reply = agent.verify()
    assert reply.outcome == NOT_READY
    (finding,) = reply.findings("foreign-code")
    assert finding["path"] == ".venv" and str(main.root / ".venv") in finding["message"]
    moved = agent.run("doctor", "--fix").data["fixed"][0].partition(" to ")[2]
    assert os.path.lexists(moved)
    assert agent.verify().outcome == FAILED
    assert {path: path.lstat().st_mtime_ns for path in (main.root / ".venv").rglob("*")} == before


def test_a_copy_is_still_foreign_after_the_project_is_reinstalled_in_it(app):
    agent = app().worktree("agent", BROKEN)
    sh(agent, "cp -a ../main/.venv . && uv pip install -q -e .")
    assert diagnosed(agent) == [("foreign-code", ".venv")]


def test_hand_made_import_paths_into_the_primary_checkout_are_foreign(app):
    main = app()
    agent = main.worktree("agent", BROKEN)
    fix(agent)
    site, source = agent.root / ".venv" / SITE, main.root / "src"
    ways = {
        "a.pth": f"# comment\r\n{source}\r\n",
        "b.pth": os.path.relpath(source, site),
        "c.pth": f"import sys; sys.path.insert(0, '{source}')",
        "app.egg-link": f"{source}\n../",
        "sitecustomize.py": f'import sys\nsys.path.insert(0, "{source}")\n',
    }
    for name, text in ways.items():
        (site / name).write_text(text)
        assert diagnosed(agent) == [("foreign-code", ".venv")], name
        (site / name).unlink()
    assert diagnosed(agent) == []
    (site / "app").symlink_to(source / "app")
    assert diagnosed(agent) == [("foreign-code", ".venv")]


_SETUPTOOLS = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'
_HATCH = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'


@pytest.mark.parametrize(
    ("build", "package", "options"),
    [
        (_SETUPTOOLS, "src/app", ""),
        (_SETUPTOOLS, "app", ""),
        (_SETUPTOOLS, "src/app", "-C editable_mode=strict"),
        (_HATCH + "[tool.hatch.build]\ndev-mode-exact = true\n", "app", "editables"),
        ('[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n', "app", ""),
    ],
    ids=["setuptools-src", "setuptools-finder", "setuptools-strict", "hatch-hook", "flit"],
)
def test_each_style_of_editable_install_is_found_in_an_outside_environment(
    project, tmp_path, monkeypatch, build, package, options
):
    tools.use(monkeypatch, "uv")
    manifest = f'[project]\nname = "app"\nversion = "1"\ndescription = "An app"\n{build}'
    files = {"pyproject.toml": manifest, f"{package}/__init__.py": "ANSWER = 42\n", ".gitignore": "/build\n"}
    main = project(registry(["python", "tests/check.py"]), files | {"tests/check.py": APP["tests/check.py"]})
    outside = tmp_path / "outside"
    sh(main, f"uv venv -q {outside} && uv pip install -q --python {outside} {options} -e .")
    monkeypatch.setenv("PATH", f"{outside}/bin:{os.environ['PATH']}")
    agent = main.worktree("agent", {f"{package}/__init__.py": "ANSWER = 0\n"})
    sh(agent, "python tests/check.py")  # passes on the wrong code
    assert diagnosed(agent) == [("foreign-code", str(outside))]
    assert diagnosed(main) == []


def test_the_user_site_of_a_system_interpreter_is_diagnosed(project, home, tmp_path, monkeypatch):
    python = os.path.realpath(sys.executable)
    main = project(registry([python, "tests/check.py"]), {**GOOD, "tests/check.py": APP["tests/check.py"]})
    site = subprocess.run([python, "-m", "site", "--user-site"], capture_output=True, text=True).stdout.strip()
    os.makedirs(site)
    sh(main, f"echo $PWD/src > '{site}/app.pth'")
    assert main.verify().outcome == VERIFIED
    assert main.verify().checks["test"]["reused"]
    os.mkdir(f"{site}/new-1.dist-info")
    assert not main.verify().checks["test"]["reused"]
    reply = main.worktree("agent", BROKEN).verify()
    assert reply.outcome == NOT_READY
    assert f"{main.root}/src" in reply.findings("foreign-code")[0]["message"]


def test_an_editable_install_of_another_clone_is_foreign(app):
    main = app()
    other = main.clone("other")
    sh(main, f"uv pip install -q -e {other.root}")
    assert diagnosed(main) == [("foreign-code", ".venv")]


def test_pythonpath_and_shebangs_into_the_primary_checkout_are_diagnosed(app, tmp_path):
    main = app()
    agent = main.worktree("agent")
    fix(agent)
    commands = [
        ("runner", 'env = { PYTHONPATH = "../main/src" }'),
        (f"PYTHONPATH={main.root}/src runner", ""),
        (f"export PYTHONPATH=/none:{main.root}/src; runner", ""),
        (f"cd {main.root} && runner", ""),
        (f". {main.root}/.venv/bin/activate; runner", ""),
        ([f"{main.root}/.venv/bin/python", "tests/check.py"], ""),
        (["python", f"{main.root}/tests/check.py"], ""),
        (["./tool"], ""),
    ]
    agent.commit({"tool": f"#!{main.root}/.venv/bin/python\nimport app\n"})
    for command, more in commands:
        main.commit({"foremerge.toml": registry(command, more)})
        assert "foreign-code" in dict(diagnosed(agent)), command


def test_a_changed_lockfile_is_stale_and_a_changed_time_is_not(app):
    declared = '[dependencies.".venv"]\nsetup = "uv sync --frozen"\ninputs = ["pyproject.toml", "uv.lock"]\n'
    agent = app(files={"pyproject.toml": pyproject("extra==1")}, more=declared).worktree("agent")
    fix(agent)
    sh(agent, "touch uv.lock pyproject.toml")
    assert diagnosed(agent) == []
    agent.write({"pyproject.toml": pyproject("extra==2")})
    sh(agent, "uv lock -q")
    assert diagnosed(agent) == [("stale-dependency", ".venv")]
    sh(agent, "uv sync -q")  # by hand
    assert diagnosed(agent) == []
    sh(agent, "uv pip uninstall -q extra")
    assert "extra is not installed" in health(agent).findings[0].message


def test_a_hand_made_virtualenv_is_not_stale_until_the_lockfile_changes(app, wheels):
    names = ["extra", "docs", "lint", "release"]
    for name in names:
        for version in "234":
            write_wheel(wheels, name, version)

    def lock(version):
        pins = [f"{name}=={version}" for name in names]
        main.write({"pyproject.toml": f"{pyproject()}[dependency-groups]\ndev = {pins}\n"})
        sh(main, "uv lock -q")
        main.commit()

    main = app(install=f"{INSTALL} extra==2")
    lock(3)
    assert diagnosed(main) == []
    lock(2)
    lock(4)
    assert health(main).findings[0].message.endswith("extra is 2, not 4")


def test_without_a_lockfile_the_requirements_decide(app):
    main = app(files={"requirements.txt": "extra==1\n"}, install=f"{INSTALL} -r requirements.txt")
    assert diagnosed(main) == []
    main.commit({"requirements.txt": '\ufeffextra==2  # newer\r\nother; python_version < "3"\r\n'})
    assert health(main).findings[0].message.endswith("extra is 1, not ==2")


@pytest.mark.parametrize("command", [["pytest"], ["python", "-m", "pytest"]], ids=str)
def test_a_virtualenv_without_the_tool_is_not_helped_by_a_global_one(app, command):
    reply = app(command).verify()
    assert reply.outcome == NOT_READY
    assert [finding["path"] for finding in reply.findings("missing-program")] == ["pytest"]


def test_a_virtualenv_whose_interpreter_is_gone_is_made_again(app):
    main = app()
    sh(main, "ln -sf /gone/python .venv/bin/python")
    assert diagnosed(main) == [("missing-program", ".venv")]
    fix(main)


def test_ignored_files_and_an_unrelated_editable_install_are_not_reported(app, tmp_path):
    ignored = ".venv\n__pycache__/\ndist/\nbuild/\n_version.py\n*.log\nscratch.py\nlocal_settings.py\n"
    code = "from . import _version\ntry:\n    import local_settings\nexcept ImportError:\n    pass\nANSWER = 42\n"
    agent = app(files={".gitignore": ignored, "src/app/__init__.py": code}).worktree("agent")
    fix(agent)
    names = (
        ".DS_Store .idea/x.xml dist/app.js build/lib/app/a.py src/app/_version.py a.log scratch.py local_settings.py"
    )
    agent.write(dict.fromkeys(names.split(), ""))
    library = tmp_path / "elsewhere/library"
    library.mkdir(parents=True)
    (library / "library.py").write_text("A = 1\n")
    (agent.root / ".venv" / SITE / "library.pth").write_text(str(library))
    reply = agent.verify()
    assert (reply.outcome, reply.data["findings"]) == (VERIFIED, [])
    assert agent.verify().checks["test"]["reused"]
    for changed in (library / "library.py", agent.root / "src/app/_version.py"):
        changed.write_text("A = 2\n")
        assert not agent.verify().checks["test"]["reused"]


@pytest.mark.parametrize("change", [BROKEN, {"src/app/util.py": None}, {"src/app/new.py": ""}], ids=str)
def test_an_installed_copy_must_match_the_source(app, change):
    main = app(files={"src/app/util.py": ""}, install="uv lock -q && uv venv -q && uv pip install -q .")
    assert diagnosed(main) == []
    main.commit(change)
    assert diagnosed(main) == [("stale-dependency", ".venv")]
    fix(main)


def test_a_copy_from_a_wheel_is_known_by_its_name(app):
    main = app(install="uv venv -q && uv build -q --wheel -o ../dist && uv pip install -q ../dist/*.whl")
    assert main.verify().outcome == VERIFIED
    main.commit(BROKEN)
    assert main.verify().outcome == NOT_READY


def test_an_extension_built_in_place_is_stale_once_its_source_changes(app):
    compiling = 'pathlib.Path("src/app/fast.so").write_text(pathlib.Path("native/fast.c").read_text())\n'
    files = {"backend.py": APP["backend.py"] + compiling, "native/fast.c": "1", ".gitignore": "*.so\n"}
    agent = app(files=files).worktree("agent")
    fix(agent)
    agent.commit({"native/fast.c": "2"})
    assert diagnosed(agent) == [("stale-dependency", ".venv")]
    fix(agent)
    assert (agent.root / "src/app/fast.so").read_text() == "2"


def test_a_global_pytest_is_diagnosed_when_no_checkout_has_a_virtualenv(project):
    files = {".gitignore": ".venv\n.env\n", "pyproject.toml": "[tool.pytest.ini_options]\n"}
    main = project(registry(["pytest", "-q"]), files | {"test_a.py": "def test(): pass\n"})
    reply = main.worktree("agent").verify()
    assert (reply.outcome, reply.data["findings"], diagnosed(main)) == (VERIFIED, [], [])


def test_poetrys_environment_outside_the_worktree_is_diagnosed(project, monkeypatch):
    tools.use(monkeypatch, "poetry")
    monkeypatch.setenv("POETRY_VIRTUALENVS_OPTIONS_NO_PIP", "true")
    build = '[build-system]\nrequires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"\n'
    manifest = f'[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n{build}'
    main = project(registry(["poetry", "run", "python", "tests/check.py"]), APP | {"pyproject.toml": manifest})
    sh(main, "poetry install -q")
    main.commit()
    assert not (main.root / ".venv").exists()
    reply = main.verify()
    assert (reply.outcome, reply.data["findings"]) == (VERIFIED, [])

    agent = main.worktree("agent", BROKEN)
    assert diagnosed(agent) == [("missing-dependency", ".venv")]
    shell = {"VIRTUAL_ENV": sh(main, "poetry env info --path").strip()}
    assert agent.verify(env=shell).findings("foreign-code")
    assert agent.run("doctor", "--fix", env=shell).code == 0
    assert agent.verify(env=shell).outcome == FAILED


def test_a_project_in_a_subfolder_is_diagnosed_and_fixed(project, wheels):
    main = project(registry(["runner"], 'cwd = "services/api"'), {f"services/api/{p}": t for p, t in APP.items()})
    sh(main, "cd services/api && uv lock -q")
    main.commit()
    assert diagnosed(main) == [("missing-dependency", "services/api/.venv")]
    fix(main)
    assert main.verify().outcome == VERIFIED


def test_uv_run_with_no_project_would_find_the_virtualenv_of_an_enclosing_checkout(app):
    main = app(["uv", "run", "runner"], {".gitignore": ".venv\n.claude\n"})
    agent = main.worktree("agent", {"pyproject.toml": None}, path=main.root / ".claude/agent")
    assert "foreign-code" in dict(diagnosed(agent))


def test_a_member_of_a_uv_workspace_uses_the_virtualenv_at_its_root(project, wheels):
    files = {f"packages/app/{path}": text for path, text in APP.items()}
    files |= {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["packages/*"]\n', ".gitignore": ".venv\n"}
    main = project(registry(["uv", "run", "runner"], 'cwd = "packages/app"'), files, name="my main")
    sh(main, "uv sync -q --all-packages")
    main.commit()
    agent = main.worktree("agent")
    assert (diagnosed(main), diagnosed(agent)) == ([], [("missing-dependency", ".venv")])
    fix(agent)
    assert agent.verify().outcome == VERIFIED


def test_a_check_that_makes_its_own_virtualenv_is_not_blocked(app):
    agent = app(["make"], {"Makefile": "test: .venv\n\t.venv/bin/runner\n.venv:\n\tuv sync -q\n"}).worktree("agent")
    assert agent.verify().outcome == VERIFIED


def test_a_copied_dmypy_status_file_names_the_other_checkouts_daemon(project):
    main = project(registry(["dmypy", "run", "a.py"]), {"a.py": "", ".gitignore": ".dmypy.json\n"})
    agent = main.worktree("agent")
    sh(main, "dmypy start --timeout 60 >/dev/null 2>&1")
    try:
        sh(agent, "cp ../main/.dmypy.json .")
        assert (diagnosed(agent), diagnosed(main)) == ([("foreign-code", ".dmypy.json")], [])
        fix(agent)
    finally:
        sh(main, "dmypy kill")


def test_a_shim_is_followed_to_the_version_that_it_selects(app, home, monkeypatch):
    main = app(["runner"], install="true")
    versions = home / ".pyenv/versions"
    sh(main, f"for v in a b; do uv venv -q {versions}/$v; done; uv pip install -q --python {versions}/a -e .")
    which = f'#!/bin/sh\np={versions}/$(cat {home}/.pyenv/version)/bin/$2\ntest -x "$p" || exit\n'
    which += 'test "$1" = which && echo "$p" || exec "$p"\n'
    shim = f'#!/bin/sh\nexec "{home}/.pyenv/bin/pyenv" exec runner\n'
    type(main)(home / ".pyenv").write({"bin/pyenv": which, "shims/runner": shim, "version": "a"})
    monkeypatch.setenv("PATH", f"{home}/.pyenv/shims:{os.environ['PATH']}")
    assert main.verify().outcome == VERIFIED
    assert diagnosed(main.worktree("agent")) == [("foreign-code", f"{versions}/a")]
    (home / ".pyenv/version").write_text("b")
    assert main.verify().outcome == NOT_READY

"""The settings of uv, Poetry, PDM, Pipenv and conda that decide what an install contains, with the real tools."""

import os
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import tools
from tests.support.doctoring import diagnosed, fix, health, registry, write_wheel
from tests.support.repos import FAILED, VERIFIED
from tests.support.tools import sh

PROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'
FILES = {".gitignore": ".venv\n.pdm-python\n", "tests/check.py": ""}


@pytest.fixture
def index(wheels):
    """Serve `wheels` as a package index, and return its address."""
    for wheel in list(wheels.iterdir()):
        folder = wheels / wheel.name.partition("-")[0]
        folder.mkdir(exist_ok=True)
        shutil.copy(wheel, folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=wheels)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_uv_overrides_and_default_groups_decide_what_is_stale(project, wheels):
    write_wheel(wheels, "docs", "1")
    settings = '[tool.uv]\noverride-dependencies = ["extra==2"]\ndefault-groups = ["ci"]\n'
    groups = '[dependency-groups]\nci = ["runner"]\ndev = ["docs"]\n'
    main = project(
        registry("runner"), FILES | {"pyproject.toml": f'{PROJECT}dependencies = ["extra==1"]\n{settings}{groups}'}
    )
    sh(main, "uv sync -q")
    main.commit()
    assert diagnosed(main) == []
    main.write({"pyproject.toml": (main.root / "pyproject.toml").read_text().replace('["ci"]', '"all"')})
    assert health(main).findings[0].message.endswith("docs is not installed")


def test_poetrys_optional_dev_group_is_installed(project, index, monkeypatch):
    tools.use(monkeypatch, "poetry")
    monkeypatch.setenv("POETRY_VIRTUALENVS_OPTIONS_NO_PIP", "true")
    settings = "[tool.poetry]\npackage-mode = false\n[tool.poetry.group.dev]\noptional = true\n"
    settings += 'dependencies.runner = "1"\n'
    settings += f'[[tool.poetry.source]]\nname = "local"\nurl = "{index}"\n'
    main = project(registry("poetry run runner"), FILES | {"pyproject.toml": PROJECT + settings})
    sh(main, "poetry lock -q")
    main.commit()
    agent = main.worktree("agent")
    fix(agent)
    assert agent.verify().outcome == VERIFIED


@pytest.mark.parametrize("manager", ["pdm", "pipenv"])
def test_development_packages_are_installed_and_compared_with_the_lockfile(project, index, monkeypatch, manager):
    tools.use(monkeypatch, manager)
    monkeypatch.setenv("PDM_CHECK_UPDATE", "false")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)

    def lock(version):
        source = f'name = "pypi"\nurl = "{index}"\n'
        if manager == "pdm":
            settings = f'[tool.pdm]\ndistribution = false\ndev-dependencies.dev = ["runner", "extra=={version}"]\n'
            main.write({"pyproject.toml": f"{PROJECT}{settings}[[tool.pdm.source]]\n{source}"})
        else:
            main.write({"Pipfile": f'[[source]]\n{source}[dev-packages]\nrunner = "*"\nextra = "=={version}"\n'})
        sh(main, f"{manager} lock -q", PIPENV_VENV_IN_PROJECT="1")
        main.commit()

    main = project(registry(f"{manager} run runner"), FILES)
    lock(1)
    agent = main.worktree("agent")
    assert diagnosed(agent) == [("missing-dependency", ".venv")]
    fix(agent)
    assert agent.verify().outcome == VERIFIED
    lock(2)
    agent.git("merge", "-q", "main")
    assert health(agent).findings[0].message.endswith("extra is 1, not 2")


@pytest.mark.parametrize("manager", ["poetry", "pdm", "pipenv"])
def test_a_virtualenv_with_another_name_gets_the_locked_versions(project, wheels, index, monkeypatch, manager):
    tools.use(monkeypatch, manager)
    monkeypatch.setenv("PDM_CHECK_UPDATE", "false")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    source, wanted = f'name = "local"\nurl = "{index}"\n', 'dependencies = ["runner", "extra"]\n'
    manifests = {
        "poetry": f"{PROJECT}{wanted}[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\n{source}",
        "pdm": f"{PROJECT}{wanted}[tool.pdm]\ndistribution = false\n[[tool.pdm.source]]\n{source}".replace(
            "local", "pypi"
        ),
        "pipenv": f'[[source]]\n{source}[packages]\nrunner = "*"\nextra = "*"\n',
    }
    files = {"Pipfile" if manager == "pipenv" else "pyproject.toml": manifests[manager]}
    main = project(registry("venv/bin/runner"), FILES | files)
    sh(main, f"{manager} lock -q", PIPENV_VENV_IN_PROJECT="1")
    main.commit()
    for folder in (wheels, wheels / "extra"):
        write_wheel(folder, "extra", "3")
    agent = main.worktree("agent")
    fix(agent)
    assert [each.name for each in agent.root.glob("*env/lib/*/site-packages/extra-*")] == ["extra-2.dist-info"]
    assert not (agent.root / ".venv").exists()
    assert agent.verify().outcome == VERIFIED


def test_the_environment_that_conda_runs_in_is_diagnosed(project, tmp_path, monkeypatch):
    tools.use(monkeypatch, "conda")
    prefix = tmp_path / "environment"
    main = project(registry(f"conda run -p {prefix} python -c 'import app'"), {"src/app.py": ""})
    sh(main, f"conda create -qy --offline -p {prefix} && {sys.executable} -m venv --without-pip {prefix}")
    (next(prefix.glob("lib/*/site-packages")) / "app.pth").write_text(f"{main.root}/src")
    assert main.verify().outcome == VERIFIED
    assert diagnosed(main.worktree("agent")) == [("foreign-code", os.fspath(prefix))]
    main.commit({"src/app.py": "raise SystemExit(1)"})
    assert main.verify().outcome == FAILED


@pytest.mark.parametrize("requirement", ["runner", "'runner>=0'"])
def test_a_removed_tool_that_the_setup_installs_by_name_is_not_stale(project, wheels, requirement):
    setup = f'[dependencies.".venv"]\nsetup = "uv sync --frozen && uv pip install {requirement}"\n'
    main = project(registry(".venv/bin/runner", setup), FILES | {"pyproject.toml": PROJECT})
    for line in ("uv add -q runner", "uv remove -q --no-sync runner"):
        sh(main, line)
        main.commit()
    assert diagnosed(main) == []
    main.commit(
        {"foremerge.toml": registry(".venv/bin/runner", setup.replace(f" && uv pip install {requirement}", ""))}
    )
    assert diagnosed(main) == [("stale-dependency", ".venv")]


@pytest.mark.parametrize("settings", ["pip.conf", "variables", "uv.lock"])
def test_a_machine_without_uv_installs_from_pips_index_or_the_lockfile(
    project, wheels, index, home, monkeypatch, settings
):
    files = FILES | {"pyproject.toml": f'{PROJECT}dependencies = ["runner", "extra"]\n'}
    main = project(registry(".venv/bin/runner"), files)
    if settings == "uv.lock":
        sh(main, "uv lock -q --upgrade-package extra==1")
        main.commit()
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    if settings == "pip.conf":
        (home / "pip.conf").write_text(
            f"[global]\nextra-index-url =\nindex-url = {index}/none\n[install]\nindex_url = {index}\n"
        )
        monkeypatch.setenv("PIP_CONFIG_FILE", str(home / "pip.conf"))
    else:
        monkeypatch.setenv("PIP_NO_INDEX", "1")
        monkeypatch.setenv("PIP_FIND_LINKS", str(wheels))
    folders = [each for each in os.environ["PATH"].split(os.pathsep) if not os.path.exists(f"{each}/uv")]
    monkeypatch.setenv("PATH", os.pathsep.join([*folders, os.path.dirname(os.path.realpath(sys.executable))]))
    assert str(sys.prefix) not in health(main).findings[0].fix
    fix(main)
    (installed,) = main.root.glob(".venv/lib/*/site-packages/extra-*")
    assert installed.name == f"extra-{1 if settings == 'uv.lock' else 2}.dist-info"

"""`init` takes the tests' command, build step and packages from the project's CI, tox and Hatch settings."""

import json

import pytest

from checks.config.registry import format_command
from checks.install.starter_registry import dependencies_of, propose
from gate.workspace import Workspace
from tests.support import tools
from tests.support.doctoring import write_wheel

PYTHON = {"pyproject.toml": '[build-system]\n[project]\nname = "app"\n', "tests/test_a.py": ""}


def workflow(*commands):
    job = {"steps": [{"run": command} for command in commands], "strategy": {"matrix": {"driver": ["old", "new"]}}}
    return {".github/workflows/ci.yml": json.dumps({"on": "push", "jobs": {"test": job}})}


def proposed(repo):
    """Return the proposals by name, and the setup that the tests need."""
    with Workspace(repo.root) as workspace:
        found = propose(workspace.checkout())
        fix = dependencies_of(workspace.checkout(), found)["test"]
    return {each.name: each for each in found}, format_command(fix.setup)


def test_the_build_that_ci_runs_first_is_added_if_the_tests_need_it(project, monkeypatch):
    tools.use(monkeypatch, "node", "npm")
    scripts = {"test": "node out.js", "compile": "cp in.js out.js", "build:docs": "false"}
    files = {"package.json": json.dumps({"scripts": scripts}), "in.js": "", ".gitignore": "out.js\n"}
    main = project(files=files | workflow("npm ci", "npm run build:docs", "npm run compile", "npm test"))
    (check,) = main.run("init").data["checks"]
    assert (check["command"], check["failed"]) == ("npm run compile && npm test", False)


def test_the_members_of_a_workspace_are_built_if_the_root_has_no_build_script(project):
    member = json.dumps({"name": "a", "scripts": {"test": "node t.js", "build": "tsc"}})
    checks, _ = proposed(project(files={"package.json": '{"workspaces": ["a"]}', "a/package.json": member}))
    every = "npm run --workspaces --if-present"
    assert checks["test"].commands[1] == f"{every} build && {every} test"


@pytest.mark.parametrize(
    ("steps", "added"),
    [
        (["python -m build", "make compile", "uv run pytest -x"], ["make compile && pytest -x", "pytest -x"]),
        (["python -Wd -m unittest discover"], ["python -m unittest discover"]),
        (["coverage run --source app runtests.py"], ["python runtests.py"]),
        (["pytest tests/test_a.py", "pytest --codspeed", "pytest -k quick"], []),
    ],
)
def test_cis_test_command_is_an_alternative_unless_it_runs_only_part_of_the_suite(project, steps, added):
    checks, _ = proposed(project(files=PYTHON | workflow(*steps)))
    commands = list(map(format_command, checks["test"].commands))
    assert commands[0] == "pytest -q"
    assert [each for each in commands if not each.endswith("pytest -q")] == added


def test_tests_that_ci_runs_through_tox_get_its_command_packages_and_django_settings(project):
    tox = "[testenv]\ndeps =\n  old: Django<4\n  extra\nsetenv =\n  DJANGO_SETTINGS_MODULE=tests.settings\n"
    tox += "commands = coverage run -m django test {posargs}\n[testenv:lint]\ncommands = flake8 --exclude=build\n"
    checks, setup = proposed(project(files=PYTHON | workflow("tox") | {"tox.ini": tox, "requirements/test.txt": "a"}))
    assert checks["test"].commands[-1] == ["python", "-m", "django", "test"]
    assert checks["test"].env == {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    assert checks["lint"].command == "flake8 --extend-exclude=.venv --exclude=build"
    assert setup.endswith("-e . -r requirements/test.txt extra flake8 pytest")


@pytest.mark.parametrize(
    ("lock", "installs"),
    [
        ({}, "pip install -e . pytest plugin speed mypy stubs"),
        (
            {"uv.lock": "", "requirements.txt": "mypy"},
            "uv sync --frozen && uv pip install pytest plugin speed mypy stubs",
        ),
    ],
)
def test_hatch_environments_give_the_requirements_and_the_linters(project, lock, installs):
    hatch = """
[envs.default]
dependencies = ["pytest"]
[envs.test]
extra-dependencies = ["plugin", "local @ {root:uri}/local"]
features = ["fast"]
[envs.types]
detached = true
dependencies = ["mypy", "stubs"]
scripts.check = "mypy {args:app}"
"""
    files = {"hatch.toml": hatch, "pyproject.toml": PYTHON["pyproject.toml"] + 'optional-dependencies.fast = ["speed"]'}
    checks, setup = proposed(project(files=PYTHON | files | lock | workflow("hatch run types:check")))
    assert checks["types"].command == "mypy app"
    assert setup.endswith(installs)


def test_the_packages_that_ci_installs_by_name_are_installed(project):
    first = 'python -m pip install --upgrade pip tox-uv "django~=${{ matrix.django }}" ${{ matrix.driver }}'
    second = "uv pip install --system a[b] -r ci.txt --group lint -e . dist/c.whl ${{ env.more }}"
    _, setup = proposed(project(files=PYTHON | workflow(first, second, "pytest")))
    assert setup.endswith("pip install -e . a django new pytest")


def test_tests_are_tried_without_cis_packages_if_those_cannot_be_installed(project, tmp_path, monkeypatch):
    write_wheel(tmp_path, "pytest", "1", "print('1 passed')")
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("UV_OFFLINE", "1")
    result = project(files={"tests/test_a.py": ""} | workflow("pip install absent", "pytest")).run("init").data
    assert not result["checks"][0]["failed"]
    assert result["dependencies"][".venv"].endswith("pip install pytest")

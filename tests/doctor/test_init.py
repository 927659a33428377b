"""`init`: a starter registry whose checks pass on the untouched project."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checks.config.registry import format_command
from checks.findings import Fix
from checks.install.starter_registry import dependencies_of, propose, registry_text
from checks.proposals import Proposal
from gate.workspace import Workspace
from tests.support import tools
from tests.support.doctoring import APP, BROKEN, fix, pyproject
from tests.support.repos import FAILED, VERIFIED, Repo
from tests.support.tools import sh

TEST = {"tests/test_a.py": "def test(): pass\n"}
BUILT = '[build-system]\nrequires = []\n[project]\nname = "app"\n'


def written(repo):
    return tomllib.loads((repo.root / "foremerge.toml").read_text())


def test_a_python_project_from_init_to_verified_and_failed(project, monkeypatch):
    tools.use(monkeypatch, "uv")
    manifest = (
        pyproject().replace('["runner"]', "[]")
        + '[dependency-groups]\ntest = ["pytest"]\nlint = ["ruff"]\n[tool.ruff]\n'
    )
    files = {"tests/test_app.py": "import app, os\ndef test(): assert app.ANSWER == 42\n", "pyproject.toml": manifest}
    main = project(files=APP | files, init=["-b", "develop"])
    sh(main, "uv lock -q")
    reply = main.run("init", text=True)
    assert reply.code == 0 and "Next: commit foremerge.toml on develop" in reply.stdout
    assert main.git("status", "--porcelain", "--ignored").split("\n") == ["?? foremerge.toml", "?? uv.lock"]
    assert main.git("config", "foremerge.trunk") == "develop"
    assert list(written(main)["checks"]) == ["test"]  # ruff reports the unused import
    assert "# [checks.lint]" in (main.root / "foremerge.toml").read_text()
    assert written(main)["dependencies"][".venv"]["setup"] == ["uv", "sync", "--frozen", "--group=test"]
    main.commit()
    agent = main.worktree("agent")
    fix(agent)
    assert agent.verify().outcome == VERIFIED
    agent.commit(BROKEN)
    assert agent.verify().outcome == FAILED


@pytest.mark.parametrize(
    ("files", "installs"),
    [
        ({"pyproject.toml": BUILT + 'optional-dependencies = {docs = ["a"], tests = ["pytest"]}'}, "-e '.[tests]'"),
        (
            {"pyproject.toml": BUILT + '[dependency-groups]\ndev = [{include-group = "t"}]\nt = ["pytest"]'},
            "-e . --group dev",
        ),
        ({"pyproject.toml": BUILT, "requirements/test.txt": "pytest==8"}, "-e . -r requirements/test.txt"),
        (
            {"requirements.txt": "a", "tests/requirements.txt": "b"},
            "-r requirements.txt -r tests/requirements.txt pytest",
        ),
        ({"setup.py": "E = {'test': ['pytest']}\nsetup(name='app', extras_require=E)"}, "-e '.[test]'"),
        ({"setup.py": "", "setup.cfg": "[options.extras_require]\ntesting =\n  pytest\n"}, "-e '.[testing]'"),
        ({"pyproject.toml": BUILT, "tox.ini": "[testenv]\ndeps =\n  pytest\n  a\n  old: b\n"}, "-e . pytest a"),
        ({"pyproject.toml": BUILT + '[tool.poetry.group.test.dependencies]\npytest = "^8.1"'}, "-e . 'pytest>=8.1'"),
        ({"pyproject.toml": '\ufeff[project]\r\nname = "site"\r\ndependencies = ["a"]\r\n'}, "a pytest"),
        ({"pyproject.toml": '[project]\nname = "a"\n[tool.setuptools]\npy-modules = ["a"]'}, "-e . pytest"),
        ({"pyproject.toml": "[project\n"}, "pytest"),
        ({}, "pytest"),
    ],
)
def test_test_dependencies_are_found_wherever_the_project_keeps_them(project, files, installs):
    with Workspace(project(files=TEST | files).root) as workspace:
        checkout = workspace.checkout()
        assert format_command(dependencies_of(checkout, propose(checkout))["test"].setup).endswith(
            f"pip install {installs}"
        )


def test_a_monorepo_gets_a_check_for_each_project_with_what_it_needs(project):
    package = json.dumps(
        {"scripts": {"test": "vitest run", "lint": "eslint --fix ."}, "devDependencies": {"vitest": "1"}}
    )
    files = {"api/pyproject.toml": BUILT, "api/test_a.py": "", "web/package.json": package, "web/pnpm-lock.yaml": ""}
    files |= {"cli/Cargo.toml": "[workspace]", "cli/a/Cargo.toml": "", "svc/go.mod": "", "svc/a_test.go": ""}
    main = project(files=files | {"examples/demo/package.json": package})
    assert main.run("init", "--no-trial").code == 0
    assert {
        name: (format_command(each["command"]), each["cwd"], each["needs"])
        for name, each in written(main)["checks"].items()
    } == {
        "api-test": ("pytest -q", "api", ["api/.venv"]),
        "web-test": ("pnpm test", "web", ["web/node_modules"]),
        "cli-test": ("cargo test --quiet --workspace", "cli", []),
        "svc-test": ("go test ./...", "svc", []),
    }


def test_the_first_command_that_passes_is_chosen(project, monkeypatch):
    tools.use(monkeypatch, "node", "npm")
    scripts = {"test": "node needs-a-browser.js", "test:unit": "node unit.js"}
    main = project(files={"package.json": json.dumps({"scripts": scripts}), "unit.js": ""})
    assert main.run("init").data["checks"][0]["command"] == "npm run test:unit"


def test_a_tracked_file_that_the_tests_write_back_is_declared(project):
    main = project(files={"Makefile": "test:\n\tgrep good a.txt > /dev/null && echo good > a.txt\n", "a.txt": "good\n"})
    assert main.run("init").code == 0
    main.commit()
    assert (written(main)["checks"]["test"]["rewrites"], main.verify().outcome) == (["/a.txt"], VERIFIED)


def test_a_settings_file_is_declared_only_if_the_tests_need_it(project):
    for name, recipe in {"needed": "grep -q KEY .env", "idle": "grep -q env .gitignore"}.items():
        main = project(files={"Makefile": f"test:\n\t{recipe}\n", ".gitignore": ".env\n"}, name=name)
        main.write({".env": "KEY=1\n"})
        assert main.run("init").code == 0
        assert written(main).get("dependencies") == ({".env": {"copy": True}} if name == "needed" else None)


def test_failing_tests_are_registered_and_shown_even_before_the_first_commit(tmp_path):
    repo = Repo.create(tmp_path / "new")
    repo.write({"Makefile": "test:\n\t@echo it is red; grep -q good Makefile.none\nlint:\n\tdate >> Makefile\n"})
    reply = repo.run("init", text=True)
    assert "| it is red" in reply.stdout and "it wrote to Makefile" in reply.stdout
    assert written(repo)["checks"] == {"test": {"command": ["make", "test"]}}
    assert repo.git("config", "foremerge.trunk") == "main"


@pytest.mark.parametrize("script", ['echo "Error: no test specified" && exit 1', "echo ok", "exit 0"])
def test_with_nothing_to_verify_no_check_is_invented(project, script):
    main = project(files={"package.json": json.dumps({"scripts": {"test": script}}), "Makefile": "test:\n\t@echo ok\n"})
    assert "checks policy advisory" in main.run("init", text=True).stdout
    assert written(main) == {"policy": "strict"}


@pytest.mark.parametrize("recipe", ["echo 'no tests ran in 0.01s'; grep -q a /dev/null", "./tape test/absent.js"])
def test_a_run_that_finds_no_tests_is_nothing_to_verify(project, recipe):
    main = project(files={"Makefile": f"test:\n\t@{recipe}\n", "tape": "#!/bin/sh\n"})
    assert "checks policy advisory" in main.run("init", text=True).stdout
    assert written(main) == {"policy": "strict"}


def test_init_says_to_fix_a_failed_install_before_committing(project, monkeypatch):
    tools.use(monkeypatch, "node", "npm")
    package = {"scripts": {"test": "node a.js", "lint": "node b.js"}, "dependencies": {"a": "file:./absent.tgz"}}
    main = project(files={"package.json": json.dumps(package)})
    output = main.run("init", text=True).stdout
    assert "Next: test could not run" in output
    assert output.count("`npm install --no-package-lock` failed") == 1


def test_a_registry_is_never_overwritten(main):
    assert main.run("init").data["created"] is False
    assert main.git("status", "--porcelain") == ""


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_text_round_trips_through_the_written_registry(text):
    proposals = [
        Proposal("test", [[text]], text, note=text),
        Proposal("lint", [text], registered=False),
    ]
    read = tomllib.loads(registry_text(proposals, {"test": Fix(text, text)}, []))
    assert [check["command"] for check in read["checks"].values()] == [[text]]
    assert read["dependencies"][text]["setup"] == text

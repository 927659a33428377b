"""`init` finds the further checks that a project's CI runs, and says why it left one out."""

import json
import tomllib

import pytest

from checks.config.registry import format_command
from checks.install.starter_registry import dependencies_of, propose
from gate.workspace import Workspace
from tests.support import tools
from tests.support.repos import FAILED, VERIFIED
from tests.support.tools import sh


def written(repo):
    return tomllib.loads((repo.root / "foremerge.toml").read_text())


def test_check_and_lint_scripts_are_proposed_once_each(project):
    scripts = {
        "test": "node t.js",
        "check": "npm run check:lint && npm test",
        "check:lint": "node l.js",
        "lint": "npm run lint:js",
        "lint:js": "eslint .",
        "lint:css": "stylelint .",
        "lint:fix": "node f.js",
        "lint:all": "npm run lint:js -- --fix",
        "check:deps": "npm audit",
        "format:check": "prettier --check .",
        "prettier:check": "yarn prettier --write src",
        "validate": "yarn prettier:check && tsc --noEmit",
        "typescript:check": "tsc --noEmit",
    }
    with Workspace(project(files={"package.json": json.dumps({"scripts": scripts})}).root) as workspace:
        names = {each.name for each in propose(workspace.checkout())}
    assert names == {"test", "lint", "check-lint", "lint-css", "format-check", "typescript-check"}


@pytest.mark.parametrize(
    ("rev", "listed", "expected"),
    [("v0.15.4", "", "ruff==0.15.4"), ("0a1b2c  # frozen: v0.9.1", "ruff", "ruff==0.9.1"), ("v0.15.4", "ruff<0.9", "")],
)
def test_a_linter_gets_the_version_that_pre_commit_pins(project, rev, listed, expected):
    hooks = f"repos:\n- repo: ruff-pre-commit\n  rev: {rev}\n  hooks:\n  - id: ruff-check\n  - id: ruff-format\n"
    main = project(files={".pre-commit-config.yaml": hooks, "requirements.txt": listed})
    with Workspace(main.root) as workspace:
        proposals = propose(workspace.checkout())
        setup = format_command(dependencies_of(workspace.checkout(), proposals)["lint"].setup)
    assert [each.name for each in proposals] == ["lint", "format"]
    assert [word for word in setup.split() if word.startswith("ruff")] == expected.split()


def test_isort_is_proposed_if_pre_commit_runs_it(project):
    hooks = "repos:\n- {repo: isort, rev: 6.0.1, hooks: [id: isort]}"
    with Workspace(project(files={".pre-commit-config.yaml": hooks, "requirements.txt": ""}).root) as workspace:
        (check,) = propose(workspace.checkout())
    assert (check.command, check.tool) == ("isort --check-only .", "isort==6.0.1")


def test_a_generator_becomes_a_drift_check(project, monkeypatch):
    tools.use(monkeypatch, "just")
    justfile = "test:\n    grep -q a out.txt\ngenerate:\n    cat schema.txt > out.txt\n"
    main = project(files={"justfile": justfile, "schema.txt": "a\n", "out.txt": "a\n"})
    main.run("init")
    assert written(main)["checks"] == {
        "test": {"command": ["just", "test"]},
        "generate": {
            "command": "just generate && git diff --exit-code -- out.txt",
            "after": ["test"],
            "rewrites": ["/out.txt"],
        },
    }
    main.commit()
    agent = main.worktree("agent")
    agent.commit({"schema.txt": "ab\n"})
    assert agent.verify().data["verdict"] == FAILED[1]
    agent.commit()
    assert agent.verify().outcome == VERIFIED


def test_a_settings_file_in_a_subfolder_is_declared(project):
    main = project(
        files={"Makefile": "test:\n\tsh -c 'cd api; grep -q KEY .env'\n", ".gitignore": ".env\n", "api/a": ""}
    )
    main.write({"api/.env": "KEY=1\n"})
    main.run("init")
    assert written(main)["dependencies"] == {"api/.env": {"copy": True}}


def test_init_says_why_it_left_a_check_out_and_that_the_tests_fail(project):
    recipes = "test:\n\tls absent\nlint:\n\t@echo THE-REASON; ls absent\ngenerate:\n\tcat Makefile\n"
    output = project(files={"Makefile": recipes}).run("init", text=True).stdout
    assert "| THE-REASON" in output and "it wrote no tracked file" in output
    assert "Next: test did not pass" in output


def test_a_mise_task_is_tried_with_the_users_trust(project, home, monkeypatch):
    tools.use(monkeypatch, "mise")
    monkeypatch.setenv("MISE_OFFLINE", "1")
    main = project(files={"mise.toml": '[env]\nA = "1"\n[tasks.test]\nrun = "printenv A"\n'})
    sh(main, "mise trust")
    (check,) = main.run("init").data["checks"]
    assert (check["command"], check["failed"]) == ("mise run test", False)
    assert len(list((home / ".local/state/mise/trusted-configs").iterdir())) == 1


def test_the_linters_that_ci_runs_are_proposed_with_its_arguments(project):
    workflow = """on: [push]
jobs:
  lint:
    steps:
      - run: |
          uv run --locked mypy app tests && ruff check app
          black .
          flake8 --exit-zero
          cd docs
          pyright
      - run: cargo clippy -- -D warnings
      - {run: pylint app, continue-on-error: true}
      - {run: basedpyright, working-directory: docs}
      - run: staticcheck ${{ matrix.packages }}
      - uses: golangci/golangci-lint-action@v9
      - run: tox && poe lint
"""
    files = {
        ".github/workflows/ci.yml": workflow,
        ".github/workflows/nightly.yml": "on: schedule\njobs: {a: {steps: [run: pylint app]}}",
        ".github/workflows/broken.yml": "on: [",
        "pyproject.toml": "[tool.mypy]\n[tool.poe.tasks]\nlint.sequence = [{cmd = 'ruff format --check .'}]",
        "tox.ini": "[testenv:isort]\ncommands = isort --check-only {posargs:app}",
        "tox.toml": "env.type.commands = [['ty', 'check']]",
        "Cargo.toml": "",
        "go.mod": "module a",
    }
    with Workspace(project(files=files).root) as workspace:
        proposals = propose(workspace.checkout())
    assert {each.name: each.command for each in proposals} == {
        "types": "mypy app tests",
        "ty": "ty check",
        "python-lint": "ruff check --no-fix app",
        "python-format": "ruff format --check .",
        "imports": "isort --check-only app",
        "test": "cargo test --quiet",
        "rust-format": "cargo fmt --all --check",
        "rust-lint": "cargo clippy -- -D warnings",
        "vet": "go vet ./...",
        "go-lint": "golangci-lint run",
    }


def test_the_first_pass_is_reused_when_cargo_lock_is_ignored(project, monkeypatch):
    tools.use(monkeypatch, "cargo")
    manifest = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
    source = "#[test]\nfn passes() {}\n\nfn main() {}\n"
    main = project(files={"Cargo.toml": manifest, "src/main.rs": source, ".gitignore": "target\nCargo.lock\n"})
    main.run("init", "--no-trial")
    main.commit()
    agent = main.worktree("agent")
    agent.run("doctor", "--fix")
    assert agent.verify().outcome == VERIFIED
    assert agent.verify().checks["test"]["reused"]

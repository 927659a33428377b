"""Proposes the linters that a project's GitHub workflows run, directly or through tox or Poe."""

import contextlib
import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from checks.ecosystems.python.manifests import read_ini
from checks.files.checkout import Checkout
from checks.files.memo import Reads, items, table
from checks.proposals import Proposal


class _Linter(NamedTuple):
    words: list[str]
    """How its command starts."""
    name: str
    ecosystem: str
    edits_without_check: bool = False


_LINTERS = [
    _Linter(["ruff", "check"], "lint", "python"),
    _Linter(["flake8"], "lint", "python"),
    _Linter(["pylint"], "lint", "python"),
    _Linter(["ruff", "format"], "format", "python", edits_without_check=True),
    _Linter(["black"], "format", "python", edits_without_check=True),
    _Linter(["isort"], "imports", "python", edits_without_check=True),
    _Linter(["mypy"], "types", "python"),
    _Linter(["pyright"], "types", "python"),
    _Linter(["basedpyright"], "types", "python"),
    _Linter(["ty", "check"], "types", "python"),
    _Linter(["cargo", "clippy"], "lint", "rust"),
    _Linter(["golangci-lint", "run"], "lint", "go"),
    _Linter(["staticcheck"], "lint", "go"),
]
_EVENTS = frozenset(["push", "pull_request", "merge_group", "workflow_call"])
_LAUNCHER = r"^(?:(?:uv|poetry|pdm|pipenv) run (?:--\S+ )*|uvx )?(?:python3? -m )?"
_NEEDS_SHELL = r"[$`{|;<>*\\]"
# With these, a linter edits files, installs packages, cannot fail, or checks nothing.
_UNSUITABLE_OPTIONS = frozenset(["--fix", "--install-types", "--exit-zero", "--version", "--help"])


def with_ci_linters(checkout: Checkout, found: list[Proposal]) -> list[Proposal]:
    """Add each linter that CI runs in the top folder. If it is already proposed, CI's command is tried first."""
    commands = [argv for script in _ci_scripts(checkout) for argv in _plain_commands(script)]
    for linter in _LINTERS:
        beside = [each for each in found if (each.cwd, each.ecosystem) == (".", linter.ecosystem)]
        argv = next((each for each in commands if _is_check_by(linter, each)), None)
        if not (argv and beside):
            continue
        if linter.words == ["ruff", "check"] and "--no-fix" not in argv:
            argv.insert(2, "--no-fix")  # the configuration may turn fixing on
        if same := next((each for each in beside if each.commands[0][: len(linter.words)] == linter.words), None):
            same.commands = [argv, *(command for command in same.commands if command != argv)]
            same.command = shlex.join(argv)
            continue
        name = argv[0] if any(each.name == linter.name for each in beside) else linter.name
        tool = argv[0] if linter.ecosystem == "python" else ""
        found.append(Proposal(name, [argv], ecosystem=linter.ecosystem, tool=tool))
    return found


def _is_check_by(linter: _Linter, argv: list[str]) -> bool:
    if argv[: len(linter.words)] != linter.words or not _UNSUITABLE_OPTIONS.isdisjoint(argv):
        return False
    return not linter.edits_without_check or "--check" in argv or "--check-only" in argv


def _plain_commands(script: str) -> Iterator[list[str]]:
    """Yield the commands that mean the same without a shell, up to the first change of folder."""
    for line in re.split(r"\n|&&", script.replace("\\\n", " ")):
        text = re.sub(_LAUNCHER, "", re.sub(r"\{posargs(?::([^{}]*))?\}", r"\1", line).strip())
        if text.startswith(("cd ", "pushd ")):
            return
        if not re.search(_NEEDS_SHELL, text):
            with contextlib.suppress(ValueError):
                yield shlex.split(text, comments=True)


def _ci_scripts(checkout: Checkout) -> list[str]:
    scripts = []
    for step in _steps(checkout):
        if str(step.get("uses")).startswith("golangci/golangci-lint-action@"):
            scripts.append(f"golangci-lint run {table(step, 'with').get('args', '')}")
        scripts.append(str(step.get("run", "")))
    words = set(re.findall(r"[\w-]+", " ".join(scripts)))
    tools = table(Reads().toml(checkout.root / "pyproject.toml"), "tool")
    if "tox" in words:
        sections = read_ini(checkout.read_text("tox.ini") or "")
        scripts += [fields.get("commands", "") for fields in sections.values()]
        for config in (table(tools, "tox"), Reads().toml(checkout.root / "tox.toml")):
            listed = (command for env in table(config, "env").values() for command in items(table(env).get("commands")))
            scripts += [shlex.join(word for word in items(command) if isinstance(word, str)) for command in listed]
    if "poe" in words:
        for task in table(tools, "poe", "tasks").values():
            parts = items(table(task).get("sequence")) or [task]
            scripts += [str(table(part).get("cmd", part)) for part in parts]
    return scripts


def _steps(checkout: Checkout) -> Iterator[dict[str, Any]]:
    """Yield the steps that run in the top folder for each change, and that must pass."""
    for path in checkout.tracked.under(".github/workflows"):
        workflow: dict[Any, Any] = {}
        with contextlib.suppress(yaml.YAMLError, ValueError, RecursionError):
            workflow = table(yaml.safe_load(checkout.read_text(path) or ""))
        events = workflow.get("on", workflow.get(True))  # YAML 1.1 reads a bare `on` as a boolean
        if _EVENTS.isdisjoint(map(str, [*table(events), *items(events), events])):
            continue
        for job in map(table, table(workflow, "jobs").values()):
            defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
            for step in map(table, items(job.get("steps"))):
                folder = (defaults | step | table(step, "with")).get("working-directory", ".")
                if folder in (".", "./") and True not in (job.get("continue-on-error"), step.get("continue-on-error")):
                    yield step

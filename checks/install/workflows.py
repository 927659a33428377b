"""Reads the commands that a project's GitHub workflows run, directly or through tox, Hatch or Poe."""

import contextlib
import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from checks.ecosystems.python.hatch import hatch_scripts
from checks.ecosystems.python.manifests import read_ini
from checks.ecosystems.python.project import name_of
from checks.files.checkout import Checkout
from checks.files.memo import Reads, items, table

_EVENTS = frozenset(["push", "pull_request", "merge_group", "workflow_call"])
_LAUNCHER = r"^(?:(?:uv|poetry|pdm|pipenv|hatch) run (?:--\S+ )*|uvx )"
_COVERAGE = r"^(?:python3? -\w*m )?coverage run (?:--(?:source|rcfile|include|omit) \S+ |-(?!m )\S+ )*"
_MODULE = r"^python3? (?:-[WX] \S+ |-[Wb]\S* )*-[Ib]*m "
_NEEDS_SHELL = r"[$`{|;<>*\\]"
_MATRIX_VALUE = r"\$\{\{ *matrix\.([\w-]+) *\}\}"
_PIP_OPTION_WITH_VALUE = (
    r"\$\{\{.*?\}\}| (?:-[rceifpt]|--(?!upgrade |system |pre |user |quiet |no-[dc])[\w-]+) +[^-\s]\S*"
)
_NAMED_REQUIREMENT = r"""["']?([A-Za-z][\w-]*)(?:\[.*\])?(?:[<>=~!].*)?["']?"""


class Job(NamedTuple):
    commands: list[list[str]]
    """In order, without a leading `uv run`, `coverage run` or `python -m`."""
    runs_tox: bool
    pip_packages: list[str]
    """The names of the packages that it asks pip for."""


def read_jobs(checkout: Checkout) -> list[Job]:
    jobs = []
    for steps, matrix in _jobs(checkout):
        scripts = list(map(_script_of, steps))
        words = set(re.findall(r"[\w-]+", " ".join(scripts)))
        commands = [argv for script in (*scripts, *_tasks(checkout, words)) for argv in _plain_commands(script)]
        jobs.append(Job(commands, "tox" in words, _pip_packages("\n".join(scripts), matrix)))
    return jobs


def _pip_packages(script: str, matrix: dict[str, Any]) -> list[str]:
    """Return the packages that a script installs by name. A matrix variable gets its last value, usually the newest."""
    script = re.sub(_MATRIX_VALUE, lambda found: str((items(matrix.get(found[1])) or ["$"])[-1]), script)
    names = []
    for arguments in re.findall(r"(?m)\bpip3? install ([^&|;#\n]*)", script.replace("\\\n", " ")):
        words = re.sub(_PIP_OPTION_WITH_VALUE, " ", f" {arguments}").split()
        names += [name_of(named[1]) for word in words if (named := re.fullmatch(_NAMED_REQUIREMENT, word))]
    return names


def _script_of(step: dict[str, Any]) -> str:
    if str(step.get("uses")).startswith("golangci/golangci-lint-action@"):
        return f"golangci-lint run {table(step, 'with').get('args', '')}"
    return str(step.get("run", ""))


def _plain_commands(script: str) -> Iterator[list[str]]:
    """Yield the commands that mean the same without a shell, up to the first change of folder."""
    for line in re.split(r"\n|&&", script.replace("\\\n", " ")):
        text = re.sub(r"\{(?:pos)?args(?::([^{}]*))?\}", r"\1", line).strip()
        text = re.sub(r"\{env_?python\}", "python", re.sub(_LAUNCHER, "", text))
        text = re.sub(_MODULE, "", re.sub(_COVERAGE, "python ", text))
        if text.startswith(("cd ", "pushd ")):
            return
        with contextlib.suppress(ValueError):
            if not re.search(_NEEDS_SHELL, text) and (argv := shlex.split(text, comments=True)):
                yield argv


def _tasks(checkout: Checkout, words: set[str]) -> list[str]:
    """Return every task of the task runners that are named in `words`."""
    scripts = hatch_scripts(checkout.root, Reads()) if "hatch" in words else []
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


def _jobs(checkout: Checkout) -> Iterator[tuple[list[dict[str, Any]], dict[str, Any]]]:
    """For each job that runs on every change, yield the steps that must pass in the top folder, and the matrix."""
    for path in checkout.tracked.under(".github/workflows"):
        workflow: dict[Any, Any] = {}
        with contextlib.suppress(yaml.YAMLError, ValueError, RecursionError):
            workflow = table(yaml.safe_load(checkout.read_text(path) or ""))
        events = workflow.get("on", workflow.get(True))  # YAML 1.1 reads a bare `on` as a boolean
        if _EVENTS.isdisjoint(map(str, [*table(events), *items(events), events])):
            continue
        for job in map(table, table(workflow, "jobs").values()):
            defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
            steps = []
            for step in map(table, items(job.get("steps"))):
                folder = (defaults | step | table(step, "with")).get("working-directory", ".")
                if folder in (".", "./") and True not in (job.get("continue-on-error"), step.get("continue-on-error")):
                    steps.append(step)
            yield steps, table(job, "strategy", "matrix")

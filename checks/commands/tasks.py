"""Follows the task runners that keep named tasks in a configuration file. One table describes them all."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from checks.commands.documents import as_list, load, select, value_at
from checks.commands.invocations import Files, Invocation, Line, Setting
from checks.files.checkout import joined, parent_folders


class TaskRunner(NamedTuple):
    tables: dict[str, str]
    """The files that it reads, each with the dotted keys of the runner's table. A leading `*/` means any folder."""
    tasks: str
    """The key of the tasks within that table."""
    shared: tuple[str, ...] = ()
    """The dotted keys, within that table, that affect every task."""
    names: tuple[str, ...] = ("{}",)
    """The tasks that run when one is asked for."""
    text_is_task: bool = False
    """A command that starts with a task's name runs that task."""
    launcher: str | None = None


_HOOKS = ("pre_{}", "{}", "post_{}")
_TASKFILES = [
    f"{name}{dist}.{end}" for name in ("Taskfile", "taskfile") for dist in ("", ".dist") for end in ("yml", "yaml")
]
MISE_FILES = """mise.local.toml .mise.local.toml mise.toml .mise.toml mise/config.toml .mise/config.toml
    .config/mise.toml .config/mise/config.toml""".split()  # noqa: SIM905
_HATCH_KEYS = "env-vars|env-include|env-exclude|matrix|overrides|template|platforms|*-args|*-install-commands"

TASK_RUNNERS = {
    "hatch": TaskRunner(
        {"pyproject.toml": "tool.hatch.envs.ENV", "hatch.toml": "envs.ENV"},
        "scripts|extra-scripts",
        (_HATCH_KEYS,),
        text_is_task=True,
        launcher="hatch",
    ),
    "pdm": TaskRunner(
        {"pyproject.toml": "tool.pdm"}, "scripts", ("scripts._",), (*_HOOKS, "pre_run", "pre_script"), launcher="pdm"
    ),
    "poe": TaskRunner(
        {"pyproject.toml": "tool.poe"} | {f"poe_tasks.{end}": "" for end in ("toml", "yaml", "json")},
        "tasks",
        ("env|envfile|include|executor|shell_interpreter|default_*",),
    ),
    "taskipy": TaskRunner({"pyproject.toml": "tool.taskipy"}, "tasks", ("settings",), _HOOKS),
    "task": TaskRunner(dict.fromkeys(_TASKFILES, ""), "tasks", ("env|dotenv|set|shopt",)),
    "mise": TaskRunner(dict.fromkeys(MISE_FILES, ""), "tasks", ("env|task_config",)),
    "composer": TaskRunner({"composer.json": ""}, "scripts", launcher="composer"),
    "deno": TaskRunner({"deno.json": "", "deno.jsonc": ""}, "tasks"),
    "cargo": TaskRunner(
        {".cargo/config.toml": "", ".cargo/config": ""},
        "alias",
        ("target.*.runner", "env", "include", "build.rustc*wrapper|rustc|rustdoc"),
    ),
    "turbo": TaskRunner({"*/turbo.json": "", "*/turbo.jsonc": ""}, "tasks|pipeline", names=("{}", "*#{}")),
    "nx": TaskRunner({"nx.json": "", "*/project.json": "", "*/package.json": "nx"}, "targets|targetDefaults"),
}
_COMMAND_KEYS = ("cmd", "cmds", "command", "commands", "shell", "run", "file", "defer", "options", "switch", "control")
_REFERENCE_KEYS = ("task", "tasks", "ref", "deps", "depends", "depends_post", "dependsOn", "dependencies", "sequence")
_FOLDER_KEYS = ("cwd", "dir", "working_dir")
_MAX_TASKS = 200


class Task(NamedTuple):
    name: str


def task_steps(
    runner: TaskRunner, call: Invocation, names: list[str], files: Files, including: tuple[str, ...] = ()
) -> Iterator[Setting | Line | Task]:
    """Yield the settings and lines of the named tasks and of those that they use, and each task's name.

    `including` has the Taskfiles whose `includes` led here, so that a cycle ends.
    """
    sources = list(_sources(runner, call.cwd, files))
    for path, table, rule in sources:
        yield from (Setting(path, (*table, *keys.split(".")), rule) for keys in runner.shared)
        for command in select(load(path, files), (*table, "target", "*", "runner")).values():
            yield Line(_text(command), _folder(path), path)
    queue = list(dict.fromkeys(pattern.format(name) for name in names for pattern in runner.names))
    for name in queue:
        yield Task(name)
        for path, table, rule in sources:
            document = load(path, files)
            for step in _steps_in(runner, call, Setting(path, (*table, runner.tasks, name), rule), document):
                if not isinstance(step, Task):
                    yield step
                elif len(queue) < _MAX_TASKS:
                    queue += [each for pattern in runner.names if (each := pattern.format(step.name)) not in queue]
            namespace, _, rest = name.partition(":")
            if call.program == "task" and rest and path not in including:
                yield Setting(path, ("includes", namespace))
                if included := value_at(document, "includes", namespace):
                    target = joined(_folder(path), str(value_at(included, "taskfile") or included))
                    is_file = target.endswith((".yml", ".yaml"))
                    paths = [target] if is_file else [joined(target, each) for each in _TASKFILES]
                    inner = runner._replace(tables={posixpath.relpath(each, call.cwd): "" for each in paths})
                    yield from task_steps(inner, call, [rest], files, (*including, path))


def _sources(runner: TaskRunner, cwd: str, files: Files) -> Iterator[tuple[str, tuple[str, ...], str]]:
    """Yield each file that the runner might read, with the keys of its table and the rule that protects it."""
    for name, table in runner.tables.items():
        keys = tuple(filter(None, table.split(".")))
        if name.startswith("*/"):
            yield from ((path, keys, "package" if "/" in path else "keys") for path in files.named(name[2:]))
        else:
            yield from ((joined(folder, name), keys, "keys") for folder in parent_folders(cwd))


def _steps_in(runner: TaskRunner, call: Invocation, setting: Setting, document: Any) -> Iterator[Setting | Line | Task]:
    path, keys, rule = setting
    tasks = select(document, keys)
    for route, task in select(document, (*keys[:-1], "*")).items():
        if keys[-1] in (*as_list(value_at(task, "aliases")), *as_list(value_at(task, "alias"))):
            yield Task(route[-1])
    if tasks or rule == "keys":
        yield setting
    variables = (*keys[:-2], "vars|variables")
    for task in tasks.values():
        folder = next((str(each) for each in select(task, ("|".join(_FOLDER_KEYS),)).values()), ".")
        cwd = joined(_folder(path), "." if "{" in folder else folder)
        if call.program == "nx":
            cwd = joined(str(value_at(task, "options", "cwd") or "."))
        if call.program == "cargo":
            task = f"cargo {_text(task)}"
        elif call.program == "poe" and isinstance(task, list):
            task = {"sequence": task}
        for part in _parts(task):
            if isinstance(part, Task):
                yield part
                continue
            for reference in re.finditer(r"\{\{ *(?:vars)?\.(\w+)[^{}]*\}\}|(?<![${])\{(\w+)\}", part):
                variable = (*variables, reference[1] or reference[2])
                yield Setting(path, variable, rule)
                values = [*select(task, ("vars", variable[-1])).values(), *select(document, variable).values()]
                part = part.replace(reference[0], _text(values[0])) if values else part
            text = re.sub(r"\{\{[^{}]*\}\}", "$_", re.sub(r"\{args:?([^{}]*)\}", r"\1", part).replace("{root}", "."))
            command = re.sub(r"^- +|^@(?=php |composer )", "", text)
            first = next(iter(command.split()), "")
            if first.startswith("@") or runner.text_is_task or value_at(task, "composite"):
                yield Task(first.lstrip("@"))
                if first.startswith("@") or (first != keys[-1] and select(document, (*keys[:-1], first))):
                    continue
            is_ignored = text.startswith("- ") or value_at(task, "ignore_error") == "true"
            has_pipefail = "pipefail" in str([value_at(task, "set"), value_at(task, "shell"), document.get("set")])
            yield Line(command, cwd, path, runner.launcher or call.launcher, False, has_pipefail, is_ignored)


def _parts(task: Any, *, is_reference: bool = False) -> Iterator[str | Task]:
    """Yield the commands in a task's definition, and the tasks that it refers to."""
    if isinstance(task, str) and task.strip():
        yield Task(task.split()[0].lstrip("^").rpartition("#")[2]) if is_reference else task
    elif isinstance(task, list):
        for each in task:
            yield from _parts(each, is_reference=is_reference)
    elif isinstance(task, dict):
        for key, value in task.items():
            if key == "cmd" and isinstance(value, list):
                yield _text(value)
            elif key in (*_COMMAND_KEYS, "composite", *_REFERENCE_KEYS):
                yield from _parts(value, is_reference=key in _REFERENCE_KEYS)


def _text(command: Any) -> str:
    return shlex.join(map(str, command)) if isinstance(command, list) else str(command)


def _folder(path: str) -> str:
    """Return the folder in which the tasks of a file run."""
    return re.sub(r"(?:^|/)(?:\.config(?:/mise)?|\.?mise|\.cargo)$", "", posixpath.dirname(path)) or "."

"""Reads each task runner's command line, to find which of its tasks run."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator

from checks.commands.documents import as_list, load, select, value_at
from checks.commands.invocations import Files, Invocation, Line, Setting
from checks.commands.options import all_options, values_of, working_folder
from checks.commands.packages import every_package_steps, package_manager_steps, run_all_steps
from checks.commands.python_runners import nox_steps, tox_steps
from checks.commands.recipes import TASK_FILES, FileTarget, recipe_steps
from checks.commands.tasks import TASK_RUNNERS, Task, task_steps
from checks.commands.workspaces import workspace_settings
from checks.files.checkout import joined, parent_folders
from checks.files.package_managers import NODE_MANAGERS

# A plain string is a file that is protected whole.
Step = Setting | Line | Invocation | FileTarget | Task | str

_MISE_TASK_FOLDERS = ("mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks")


def steps_of(call: Invocation, files: Files) -> Iterable[Step]:
    """Return what decides which commands a runner starts, and those commands."""
    return RUNNERS[call.program](call, files)


def is_task(call: Invocation, files: Files) -> bool:
    """Whether `hatch run NAME` or `pdm run NAME` names a task and not a program."""
    return call.program in ("hatch", "pdm") and any(isinstance(step, Line) for step in steps_of(call, files))


def _operands(call: Invocation, *verbs: str) -> list[str]:
    words = call.argv[1 : call.argv.index("--") if "--" in call.argv else None]
    operands = [word for word in all_options(words)[1] if "=" not in word and not word.startswith("+")]
    return operands[1:] if operands and operands[0] in verbs else operands


def _first_task(call: Invocation, files: Files) -> Iterator[Step]:
    call = call._replace(cwd=working_folder(call.cwd, call.options))
    names = _operands(call, "run", "run-script", "task")[:1]
    yield from task_steps(TASK_RUNNERS[call.program], call, names, files)
    if call.program == "deno":
        yield from workspace_settings("deno", call.cwd)


def _hatch(call: Invocation, files: Files) -> Iterator[Step]:
    chosen = re.search(r" (?:-e|--env)[ =](\S+)", " ".join(call.argv))
    operands = [word for word in _operands(call) if not chosen or word != chosen[1]]
    if operands[:1] == ["test"]:
        environments, names = ["hatch-test"], ["run", "run-cov"]
    elif operands[:1] == ["fmt"]:
        environments, names = ["hatch-static-analysis"], ["lint-*", "format-*"]
    elif "run" in operands[:2] and (rest := operands[operands.index("run") + 1 :] or list(call.argv[-1:])):
        environment, _, name = rest[0].rpartition(":")
        environments = [(environment or (chosen[1] if chosen else "default")).partition(".")[0], "default"]
        names = [name]
    else:
        return
    runner = TASK_RUNNERS["hatch"]
    for environment in environments:  # each inherits from its template
        for name, table in runner.tables.items():
            keys = (*table.replace("ENV", environment).split("."), "template")
            templates = select(load(joined(call.cwd, name), files), keys).values()
            environments += [str(each) for each in templates if str(each) not in environments]
    tables = {name: table.replace("ENV", "|".join(environments)) for name, table in runner.tables.items()}
    yield from task_steps(runner._replace(tables=tables), call, names, files)


def _task(call: Invocation, files: Files) -> Iterator[Step]:
    """Follow both programs that are named `task`: Task, and taskipy."""
    line = " ".join(call.argv)
    runner = TASK_RUNNERS["task"]
    if folder := re.search(r" (?:-d|--dir)[ =](\S+)", line):
        call = call._replace(cwd=joined(call.cwd, folder[1]))
    if chosen := re.search(r" (?:-t|--taskfile)[ =](\S+)", line):
        runner = runner._replace(tables={chosen[1]: ""})
    names = [word for word in _operands(call) if word not in (folder and folder[1], chosen and chosen[1])]
    yield from task_steps(runner, call, names or ["default"], files)
    yield from task_steps(TASK_RUNNERS["taskipy"], call, names[:1], files)


def _mise(call: Invocation, files: Files) -> Iterator[Step]:
    if call.argv[1:2] in (("exec",), ("x",)) and "--" in call.argv:
        yield Invocation(call.argv[call.argv.index("--") + 1 :], call.cwd, False, call.launcher)
        return
    for step in task_steps(TASK_RUNNERS["mise"], call, _operands(call, "run", "r") or ["default"], files):
        yield step
        for folder in _MISE_TASK_FOLDERS if isinstance(step, Task) else ():
            path = joined(call.cwd, folder, step[0].replace(":", "/"))
            for script in (path, f"{path}.sh"):
                yield script
                if files.read(script) is not None:
                    yield Invocation((f"./{script}",), ".", False, call.launcher)


def _cargo(call: Invocation, files: Files) -> Iterator[Step]:
    runner = TASK_RUNNERS["cargo"]
    chosen = [value for value in values_of(call.argv, "--config") if "=" not in value]
    paths = [joined(folder, name) for folder in parent_folders(call.cwd) for name in runner.tables]
    paths += [joined(call.cwd, path) for path in chosen]
    for path in paths:  # the list grows meanwhile
        for entry in as_list(load(path, files).get("include")):
            included = joined(posixpath.dirname(path), str(value_at(entry, "path") or entry))
            if included not in paths and not included.startswith(("/", "../")):
                paths.append(included)
    extra = [path for path in paths if not path.endswith(tuple(runner.tables)) and not path.startswith(("/", "../"))]
    runner = runner._replace(tables=runner.tables | {posixpath.relpath(path, call.cwd): "" for path in extra})
    yield from task_steps(runner, call, [word for word in _operands(call) if word not in chosen][:1], files)
    if call.options.keys() & {"--workspace", "--all"}:
        yield from workspace_settings("cargo", call.cwd)
    elif not call.options.keys() & {"-p", "--package"}:
        yield from workspace_settings("cargo", call.cwd, "default-members")


def _monorepo(call: Invocation, files: Files) -> Iterator[Step]:
    """Follow turbo, nx and lerna, which run a task in every package."""
    names = _operands(call, "run", "run-many", "affected")
    names += [call.options[option] for option in ("-t", "--target", "--targets") if call.options.get(option)]
    names = [name for each in names for name in each.split(",")]
    if call.program == "nx":  # `nx run PROJECT:TARGET`
        names += [name.partition(":")[2] for name in names if ":" in name]
        yield from (Setting(joined(folder, "nx.json"), ("plugins",)) for folder in parent_folders(call.cwd))
    manager = call._replace(argv=(call.launcher if call.launcher in NODE_MANAGERS else "npm",), must_succeed=False)
    for step in task_steps(TASK_RUNNERS["turbo" if call.program == "turbo" else "nx"], call, names, files):
        yield step
        if isinstance(step, Task):
            yield from every_package_steps(manager, step.name, files)


def _workspace(call: Invocation, files: Files) -> Iterator[Step]:
    return workspace_settings(call.program, working_folder(call.cwd, call.options))


RUNNERS: dict[str, Callable[[Invocation, Files], Iterable[Step]]] = {
    **dict.fromkeys(TASK_FILES, recipe_steps),
    **dict.fromkeys(NODE_MANAGERS, package_manager_steps),
    **dict.fromkeys(["npm-run-all", "run-s", "run-p"], run_all_steps),
    **dict.fromkeys(["pdm", "poe", "composer", "deno"], _first_task),
    **dict.fromkeys(["turbo", "nx", "lerna"], _monorepo),
    **dict.fromkeys(["go", "uv"], _workspace),
    "cargo": _cargo,
    "hatch": _hatch,
    "mise": _mise,
    "nox": nox_steps,
    "task": _task,
    "tox": tox_steps,
}

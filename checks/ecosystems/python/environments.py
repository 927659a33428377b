"""Works out the Python environment in which a call would run."""

import hashlib
import os
import sys
from pathlib import Path
from typing import NamedTuple

from checks.commands.analysis import Invocation
from checks.context import CheckContext
from checks.ecosystems.python.project import Project
from checks.files.checkout import joined, parent_folders
from checks.files.memo import Reads, list_folder, memoised, read_start, table
from checks.files.package_managers import PYTHON_MANAGERS
from checks.programs import interpreter_of, locate, output_of
from checks.run.environment import VIRTUALENV_NAMES

_ASK_FOR_SITES = "import site; print('\\n'.join([site.getusersitepackages()] + site.getsitepackages()))"
_PROJECT_LAUNCHERS = PYTHON_MANAGERS - {"hatch"}  # Hatch keeps its environments outside the project


class Environment(NamedTuple):
    prefix: str
    is_virtual: bool
    sites: list[str]
    """Every site-packages folder that it imports from."""
    shared_sites: list[str]
    """The `sites` that belong to the system or the user."""


def is_python(name: str) -> bool:
    return os.path.basename(name).rstrip("0123456789.t") in ("python", "pypy")


def named_venv(context: CheckContext, call: Invocation) -> str | None:
    """Return the virtualenv that the check's command names, in a program's path or by activating it."""
    folder, _, _ = call.argv[0].rpartition("/bin/")
    path = joined(call.cwd, folder) if folder else ""
    is_venv = "env" in os.path.basename(path) or (context.checkout.root / path / "pyvenv.cfg").exists()
    if path and (is_venv or context.checkout.in_primary(f"{path}/pyvenv.cfg")):
        return context.checkout.relative(path) or path
    activated = [
        path.removesuffix("/bin/activate") for path in context.analysis.sourced if path.endswith("/bin/activate")
    ]
    known = [path for path in activated if "$" not in path] if "/" not in call.argv[0] else []
    present = [path for path in known if (context.checkout.root / path).exists() or context.checkout.in_primary(path)]
    return next(iter(present or (known if not context.analysis.scripts else [])), None)


def own_venv(context: CheckContext, call: Invocation, project: Project) -> str:
    """Return the path where this checkout has, or should have, the virtualenv for a call."""
    checkout = context.checkout
    if (named := named_venv(context, call)) and checkout.relative(named):
        return checkout.relative(named) or named
    if call.launcher in _PROJECT_LAUNCHERS or call.program in _PROJECT_LAUNCHERS:
        chosen = context.env.get("UV_PROJECT_ENVIRONMENT", ".venv")
        return checkout.relative(joined(project.workspace, chosen)) or joined(project.workspace, ".venv")
    folders = parent_folders(context.check.cwd)
    places = [joined(folder, name) for folder in folders for name in VIRTUALENV_NAMES]
    here = [place for place in places if (checkout.root / place / "pyvenv.cfg").exists()]
    there = [place for place in places if checkout.in_primary(f"{place}/pyvenv.cfg")]
    return [*here, *there, joined(project.workspace if project.workspace in folders else folders[0], ".venv")][0]


def launched_in(context: CheckContext, call: Invocation, project: Project, venv: str) -> str | None:
    """Return the environment that a launcher or an `activate` script puts ahead of PATH, if it exists."""
    root, env = context.checkout.root, context.env
    own = str(root / venv) if (root / venv / "pyvenv.cfg").exists() else None
    choices: list[str | None] = []
    if "/" in call.argv[0]:
        return None
    if named := named_venv(context, call):
        choices = [str(root / named)]
    elif call.launcher == "uv":
        choices = [env.get("UV_PROJECT_ENVIRONMENT"), own]
        if "pyproject.toml" not in project.manifests:  # uv then uses any .venv, even in a parent folder
            choices += [env.get("VIRTUAL_ENV"), *(str(parent / ".venv") for parent in root.parents)]
    elif call.launcher == "conda":
        options = next(each.options for each in context.invocations if each.program == "conda")
        base = Path(env.get("CONDA_EXE", "/bin/conda")).parents[1]
        name = options.get("-n") or options.get("--name")
        choices = [options.get("-p") or options.get("--prefix"), f"{base}/envs/{name}", f"{base}"]
    elif call.launcher == "pipenv":
        home = env.get("WORKON_HOME") or f"{env.get('HOME')}/.local/share/virtualenvs"
        folder = os.fsencode(root / project.folder)
        made = (f"{home}/{name}" for name in list_folder(home) if read_start(f"{home}/{name}/.project") == folder)
        choices = [env.get("VIRTUAL_ENV"), own, *made]
    elif not own and project.uses_poetry and (outside := poetry_environment(context, project, root)):
        # This virtualenv belongs to the worktree though it is outside it, so it goes first on PATH too.
        env["VIRTUAL_ENV"] = outside
        env["PATH"] = os.pathsep.join(dict.fromkeys([f"{outside}/bin", *env["PATH"].split(os.pathsep)]))
        choices = [outside]
    elif call.launcher in _PROJECT_LAUNCHERS:
        choices = [env.get("VIRTUAL_ENV"), own]
    return next((str(root / each) for each in choices if each and os.path.isdir(root / each / "bin")), None)


def poetry_environment(context: CheckContext, project: Project, root: Path | None) -> str | None:
    """Return the virtualenv that Poetry keeps outside the checkout at `root`. Its name has a hash of the path."""
    if root is None:
        return None
    env, folder = context.env, os.path.realpath(root / project.folder)

    def find(reads: Reads) -> str | None:
        import base64

        home, is_mac = env.get("HOME", ""), sys.platform == "darwin"
        configs = f"{home}/Library/Application Support" if is_mac else env.get("XDG_CONFIG_HOME", f"{home}/.config")
        caches = f"{home}/Library/Caches" if is_mac else env.get("XDG_CACHE_HOME", f"{home}/.cache")
        user, local = reads.toml(f"{configs}/pypoetry/config.toml"), reads.toml(f"{folder}/poetry.toml")
        cache = env.get("POETRY_CACHE_DIR") or (user | local).get("cache-dir") or f"{caches}/pypoetry"
        configured = (table(user, "virtualenvs") | table(local, "virtualenvs")).get("path", "{cache-dir}/virtualenvs")
        store = os.path.expanduser(env.get("POETRY_VIRTUALENVS_PATH", configured).replace("{cache-dir}", cache))
        mark = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(folder)).digest()).decode()[:8]
        names = [name for name in reads.names(store) if f"-{mark}-py" in name]
        selected = {f"{name}-py{table(each).get('minor')}" for name, each in reads.toml(f"{store}/envs.toml").items()}
        newest = max(names, key=lambda name: (name in selected, os.stat(f"{store}/{name}").st_mtime), default=None)
        return f"{store}/{newest}" if newest else None

    settings = sorted(item for item in env.items() if item[0].startswith(("POETRY_", "XDG_", "HOME")))
    return memoised(context.checkout, ("poetry", folder, settings), find)


def of_program(context: CheckContext, call: Invocation, program: str) -> Environment | None:
    """Return the environment that a program runs in, or None if it is not a Python program."""
    interpreter: str | None = program
    if not is_python(program):
        named = interpreter_of(program)
        interpreter = locate(context, call._replace(argv=(named,))) if named and is_python(named) else None
    if not interpreter:
        return None
    prefix = os.path.dirname(os.path.dirname(interpreter))
    if os.path.exists(f"{prefix}/pyvenv.cfg"):
        shared = _ask_interpreter(context, os.path.realpath(interpreter), _ASK_FOR_SITES) if sees_system(prefix) else []
        return Environment(prefix, True, sites_of(prefix) + shared, shared)
    if read_start(interpreter, 2) == b"#!":  # a shell script called `python`: ask which interpreter it starts
        answer = _ask_interpreter(context, interpreter, "import sys; print(sys.executable)")
        if answer and read_start(answer[0], 2) != b"#!":
            return of_program(context, call, answer[0])
    shared = _ask_interpreter(context, interpreter, _ASK_FOR_SITES)
    return Environment(prefix, False, shared, shared)


def sees_system(prefix: str) -> bool:
    return b"include-system-site-packages = true" in read_start(f"{prefix}/pyvenv.cfg").lower()


def sites_of(prefix: str) -> list[str]:
    folders = (f"{prefix}/lib/{name}/site-packages" for name in list_folder(f"{prefix}/lib"))
    return [folder for folder in folders if os.path.isdir(folder)]


def _ask_interpreter(context: CheckContext, interpreter: str, code: str) -> list[str]:
    """Return the lines that `code` prints. Site folders vary by distribution. With -S, no .pth file runs."""
    env = {name: value for name, value in context.env.items() if name not in ("PYTHONPATH", "PYTHONSTARTUP")}

    def ask(reads: Reads) -> list[str]:
        reads.watch(interpreter)
        return output_of([interpreter, "-S", "-c", code], Path("/"), env).splitlines()

    places = [env.get(name) for name in ("HOME", "PYTHONUSERBASE", "PYTHONHOME")]
    return memoised(context.checkout, ("python", interpreter, code, places), ask)


def tool_of(call: Invocation) -> str:
    return (call.module or call.program).partition(".")[0] if call.program != "py.test" else "pytest"

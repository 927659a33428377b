"""The Python ecosystem: finds the environment that each call would run in, and reports what is missing there."""

import os
from collections.abc import Collection

from checks.commands.analysis import Invocation
from checks.context import CheckContext
from checks.ecosystems.python import environments, site_packages
from checks.ecosystems.python.discovery import project_at
from checks.ecosystems.python.environments import Environment
from checks.ecosystems.python.foreign import examine_daemon, examine_tool_environments, points_elsewhere
from checks.ecosystems.python.freshness import examine_environment
from checks.ecosystems.python.use import TEST_RUNNERS, TOOLS, PythonUse
from checks.files.checkout import Checkout, joined
from checks.files.package_managers import PYTHON_MANAGERS
from checks.findings import Fix, blocker
from checks.programs import locate
from checks.proposals import Proposal


def propose_checks(checkout: Checkout, folder: str) -> list[Proposal]:
    from checks.ecosystems.python.proposals import find_proposals

    return find_proposals(checkout, project_at(checkout, folder))


def install_fix(checkout: Checkout, folder: str, tools: Collection[str]) -> Fix:
    from checks.ecosystems.python.installers import installer

    project = project_at(checkout, folder)
    return installer(checkout, project, joined(project.workspace, ".venv"), tools, keep=False)


def diagnose(context: CheckContext, calls: list[Invocation]) -> None:
    for call in {(call.argv[0], call.module, call.cwd, call.launcher): call for call in reversed(calls)}.values():
        _examine(PythonUse(context, call))


def _examine(use: PythonUse) -> None:
    context, call, venv = use.context, use.call, use.venv
    if use.tool in ("tox", "nox"):
        examine_tool_environments(use, joined(call.cwd, f".{use.tool}"))
    elif use.tool == "dmypy":
        examine_daemon(use)
    if points_elsewhere(use):
        return
    if (use.tool in PYTHON_MANAGERS and not call.module) or call.launcher in ("uvx", "hatch"):
        return  # what it launches is diagnosed as a separate call, or runs in an environment that it builds
    context.installs.setdefault(venv, use.fix)
    exists = (use.checkout.root / venv / "pyvenv.cfg").exists()
    chosen = environments.launched_in(context, call, use.project, venv)
    program = f"{chosen}/bin/{call.program}" if chosen else None
    if not (program and os.path.exists(program)):
        program = locate(context, call)
    if not program and call.argv == ("python",):  # the assumed call
        program = locate(context, call._replace(argv=("python3",)))
    environment = environments.of_program(context, call, program) if program else None
    if not exists and not chosen and _misses_venv(use, program, environment):
        is_named = bool(call.launcher or context.analysis.sourced) or environments.named_venv(context, call) == venv
        if use.inline_install.may_make_venv and is_named:
            return
        if is_named or not use.inline_install.is_possible or use.checkout.in_primary(venv):
            dangling = venv if os.path.islink(use.checkout.root / venv) else None
            context.add(blocker("missing-dependency", venv, f"{venv} is missing", use.fix(), aside=dangling))
            if call.certain:
                return
    if use.inline_install.is_possible and use.imports and not environments.is_python(call.program):
        _examine_destination(use, chosen, environment)
    is_in_chosen = bool(chosen and program and program.startswith(chosen))
    is_from_project = use.tool in use.project.mentions or environments.is_python(call.program)
    if use.syncs and is_from_project and not is_in_chosen:
        return  # uv will install it, so the one on PATH is not what runs
    if (exists or chosen) and _lacks_tool(use, program, environment, chosen or str(use.checkout.root / venv)):
        return
    if environment:
        examine_environment(use, environment, own=is_in_chosen and call.launcher == "poetry")


def _examine_destination(use: PythonUse, chosen: str | None, found: Environment | None) -> None:
    """Diagnose the environment of the first `python` on PATH, where the check may install the program."""
    python = use.call._replace(argv=("python3",))
    program = f"{chosen}/bin/python" if chosen else locate(use.context, python)
    environment = environments.of_program(use.context, python, program) if program else None
    if environment and environment != found and (not found or use.checkout.relative(environment.prefix)):
        examine_environment(use, environment, own=False)


def _misses_venv(use: PythonUse, program: str | None, environment: Environment | None) -> bool:
    """Whether the call needs the missing virtualenv, going by the command or by the primary checkout."""
    call, checkout = use.call, use.checkout
    if environments.named_venv(use.context, call) == use.venv:
        return not (checkout.root / use.venv / "bin").is_dir()
    if "/" not in call.argv[0] and use.unimportable(environment):
        return True
    activated = (use.context.env.get("VIRTUAL_ENV"), use.context.env.get("CONDA_PREFIX"))
    if environment and environment.prefix in activated:
        return False
    if "/" not in call.argv[0] and checkout.in_primary(f"{use.venv}/bin/{call.program}"):
        return True
    if call.launcher == "poetry" and environments.poetry_environment(use.context, use.project, checkout.primary):
        return True
    lacks_tool = not program or not _has_module(use, environment)
    is_wanted = use.tool in use.project.mentions or (call.certain and use.tool in TOOLS and use.project.exists)
    needs_venv = call.program == "python" and not program and call.certain and use.project.exists
    return not use.syncs and ((lacks_tool and is_wanted) or needs_venv)


def _has_module(use: PythonUse, environment: Environment | None) -> bool:
    if not (use.call.module and use.tool in TOOLS and environment):
        return True
    places = [*environment.sites, f"{use.checkout.root}/{use.call.cwd}"]
    places += [path for site in environment.sites for path in site_packages.scan(use.checkout, site).paths]
    places += use.context.env.get("PYTHONPATH", "").split(os.pathsep)
    return any(os.path.exists(f"{place}/{use.tool}{end}") for place in places for end in ("", ".py"))


def _lacks_tool(use: PythonUse, program: str | None, environment: Environment | None, prefix: str) -> bool:
    """Report a tool that the virtualenv lacks, and return whether to stop diagnosing this call."""
    call = use.call
    # A test runner from elsewhere on PATH would not see the packages installed here.
    is_outside = environment and os.path.realpath(environment.prefix) != os.path.realpath(prefix)
    is_from_elsewhere = call.argv[0] in TEST_RUNNERS and is_outside and not environments.sees_system(prefix)
    is_wanted = use.tool in use.project.mentions or (use.tool in TOOLS and (call.certain or call.launcher))
    if not (is_from_elsewhere or (is_wanted and not program) or not _has_module(use, environment)):
        return False
    message = f"{use.tool} is not installed in {use.checkout.relative(prefix) or prefix}"
    advice = f"Add {use.tool} to the project's development dependencies, and install them"
    if not ((use.syncs and use.tool in use.project.mentions) or use.inline_install.is_possible):
        use.context.add(blocker("missing-program", use.tool, message, use.fix(), advice))
    return not (use.syncs or use.inline_install.is_possible)

"""Reports a check that would run on another Node or Python version than the project asks for."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import cast

from checks.commands.analysis import Invocation
from checks.config.registry import format_command
from checks.context import CheckContext
from checks.files.kinds import is_dotenv
from checks.files.memo import Reads, memoised
from checks.findings import Finding, Fix, blocker
from checks.hints import DOCTOR_FIX
from checks.programs import locate, output_of, own_uv, watch_version_files

_NAMES = {"node": "Node", "python": "Python"}
# After one of these, the check's PATH no longer says which version runs.
_SWITCHERS = frozenset(["conda", "direnv", "mise"])
_SWITCHING_VERBS = (("use",), ("activate",), ("shell",))  # as in `nvm use`
_PYTHON_PROGRAMS = frozenset(["python", "python3", "pytest", "py.test", "coverage"])
_VIRTUALENV_LAUNCHERS = frozenset(["poetry", "pdm", "pipenv"])
_BUN = frozenset(["bun", "bunx"])


def examine_versions(context: CheckContext, calls_by_ecosystem: dict[str, list[Invocation]]) -> None:
    nodes = list(dict.fromkeys(_node_calls(calls_by_ecosystem.get("node", []))))
    for call in nodes:
        _add_node_behind_link(context, call)
    if _chooses_version(context):
        return
    runtimes = [
        *(("node", call) for call in nodes),
        *(("python", call) for call in _python_calls(context, calls_by_ecosystem.get("python", []))),
    ]
    for language, call in dict.fromkeys(runtimes):
        if (found := _mismatch(context, language, call)) and not _will_be_replaced(context, call):
            context.add(_finding(context, language, call, *found))


def _add_node_behind_link(context: CheckContext, call: Invocation) -> None:
    """If `node` is a link to an unknown program that selects a version, add the selected Node to the cache key.

    The answer is not cached, because it is not known which files decide it.
    """
    found = context.which(call)
    if not found or Path(found).resolve().name.startswith(("node", "bun")) or locate(context, call) != found:
        return
    if real := output_of([found, "-p", "process.execPath"], context.checkout.root / call.cwd, context.env).strip():
        context.loads(real)


def _chooses_version(context: CheckContext) -> bool:
    """Whether the check may change its own PATH, so that the PATH it starts with says nothing about versions."""
    analysis = context.analysis
    return (
        "PATH" in context.check.env
        or any(word.startswith("PATH=") for word, _ in analysis.assigned)
        or any(call.program in _SWITCHERS or call.argv[1:2] in _SWITCHING_VERBS for call in analysis.invocations)
        or any(re.fullmatch(r"\$\(.* .*\)", call.argv[0]) for call in analysis.computed)  # `eval "$(tool init)"`
        or any(_is_outside_script(context, path) for path in analysis.sourced)
    )


def _is_outside_script(context: CheckContext, path: str) -> bool:
    """Whether a sourced file is neither the project's nor a virtualenv's. Its folder is often a variable."""
    name = os.path.basename(path)
    return name != "activate" and not is_dotenv(path) and not any(context.checkout.tracked.named(name))


def _runtime(program: str, call: Invocation) -> Invocation:
    return Invocation((program,), call.cwd, certain=False)


def _node_calls(calls: list[Invocation]) -> Iterator[Invocation]:
    has_bun = any(call.program in _BUN for call in calls)
    for call in calls:
        if call.argv[0] == "node" or not (has_bun or call.program == "node"):
            yield _runtime("node", call)


def _python_calls(context: CheckContext, calls: list[Invocation]) -> Iterator[Invocation]:
    """Yield the interpreters that run the project's code. uv, tox and Hatch choose their own."""
    root = context.checkout.root
    venvs = [path for path in context.installs if (root / path / "pyvenv.cfg").exists()]
    for call in calls:
        if call.program not in _PYTHON_PROGRAMS or call.module in ("tox", "nox", "hatch", "uv"):
            continue
        is_activated = any(path.endswith("bin/activate") for path in context.analysis.sourced)
        if call.launcher in _VIRTUALENV_LAUNCHERS or is_activated:
            yield from (_runtime(f"{root}/{venv}/bin/python", call) for venv in venvs[:1])
        elif call.launcher in ("uv", "uvx", "hatch") or not (found := context.which(call)):
            continue
        elif (Path(found).parent.parent / "pyvenv.cfg").exists():
            yield _runtime(f"{Path(found).parent}/python", call)
        elif call.argv[0] in ("python", "python3"):
            yield _runtime(call.argv[0], call)
        elif "/" not in call.argv[0]:
            yield _runtime(f"{Path(locate(context, call) or found).parent}/python3", call)


def _will_be_replaced(context: CheckContext, call: Invocation) -> bool:
    """Whether the virtualenv that would provide the interpreter is already reported as missing or broken."""
    remade = (each.fixed_path for each in context.findings if each.aside or each.kind == "missing-dependency")
    return call.program != "node" and any(path and "env" in os.path.basename(path) for path in remade)


def _mismatch(context: CheckContext, language: str, call: Invocation) -> tuple[str, str, str] | None:
    """Return the file that asks for another version, what it asks for, and a message. Only a match is cached."""
    checkout, found = context.checkout, context.which(call)
    if not found:
        return None
    program = locate(context, call)

    def compare(reads: Reads) -> tuple[str, str, str] | None:
        from checks.toolchains.pins import read_wanted, unmet

        if not (wanted := read_wanted(checkout.root, call.cwd, language, reads)):
            return None
        folder = checkout.root / call.cwd
        watch_version_files(reads, folder, context.env)  # the program may be a shim of an unknown kind
        reads.watch(program or found)
        if not program:
            message = f"{wanted[0].path} asks for {_NAMES[language]} {wanted[0].text}, which {found} cannot find"
            return wanted[0].path, wanted[0].text, message
        version = re.search(r"\d+\.\d+\.\d+", output_of([program, "--version"], folder, context.env))
        if not version or not (missed := unmet(wanted, language, version[0])):
            return None
        source = f"{missed.key} in {missed.path}" if missed.key else missed.path
        shown = checkout.relative(program) or program
        return (
            missed.path,
            missed.text,
            f"{source} asks for {_NAMES[language]} {missed.text}, and {shown} is {version[0]}",
        )

    selecting = sorted(item for item in context.env.items() if item[0].endswith("_VERSION"))
    if not memoised(checkout, ("version", language, call.cwd, program, selecting), compare):
        return None
    return compare(Reads())


def _finding(context: CheckContext, language: str, call: Invocation, path: str, text: str, message: str) -> Finding:
    advice = f"Install {_NAMES[language]} {text} and put it first on PATH"
    venv = context.checkout.relative(os.path.dirname(os.path.dirname(call.argv[0]))) if "/" in call.argv[0] else None
    if not venv:
        return blocker("wrong-version", path, message, advice=advice)
    fix = _new_virtualenv(context, venv)
    if not (fix and _finds_right_python(context, call, fix)):
        return blocker("wrong-version", path, message, advice=DOCTOR_FIX.hint("{first}, then: {line}", first=advice))
    return blocker("wrong-version", path, message, fix, advice, aside=venv)


def _new_virtualenv(context: CheckContext, venv: str) -> Fix | None:
    if (declared := context.registry.dependencies.get(venv)) and declared.setup:
        return Fix.declared(declared)
    if venv not in context.installs:
        return None
    return cast(Callable[..., Fix], context.installs[venv])(anew=True)  # Python's fixes take this option


def _finds_right_python(context: CheckContext, call: Invocation, fix: Fix) -> bool:
    """Whether a virtualenv's setup would find a Python of the right version: the one that uv selects, or PATH's."""
    own = f"{context.checkout.root}/{fix.path}/bin"
    path = os.pathsep.join(folder for folder in context.env["PATH"].split(os.pathsep) if folder != own)
    if "uv" in format_command(fix.setup or "").split():
        folder, env = context.checkout.root / fix.cwd, context.env | {"PATH": path}
        python: str | None = output_of([own_uv(), "python", "find", "--system"], folder, env).strip()
    else:
        python = shutil.which("python3", path=path)
    return bool(python) and not _mismatch(context, "python", _runtime(str(python), call))

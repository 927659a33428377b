"""Loads hooks/python into every Python process of a check, through PYTHONPATH."""

import contextlib
import json
import os
import re
import shlex

from checks.context import CheckContext
from checks.results.report import Launch

LAUNCHERS = ("uv", "poetry", "pdm", "pipenv", "hatch")

_HOOKS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "hooks", "python")
_VARIABLE = "FOREMERGE_PYTHON_RESULTS"
_PROGRAMS = ("python", "python3", "pytest", "py.test", "coverage", "django-admin", "tox", "nox", *LAUNCHERS)
# `${PYTHONPATH:-src}`, `$PYTHONPATH:src` and make's `PYTHONPATH ?= src` mean something else once the variable is set.
_READS_PYTHONPATH = r"\$[{(]?PYTHONPATH(?!:?\+)|PYTHONPATH\s*[?+]="
_WRAPPER = """\
#!/bin/sh
wrappers={folder}
PATH=":$PATH:"
case $PATH in *":$wrappers:"*) PATH="${{PATH%%":$wrappers:"*}}:${{PATH#*":$wrappers:"}}" ;; esac
PATH=${{PATH#:}}
PATH=${{PATH%:}}
export PYTHONPATH={hooks}"${{PYTHONPATH:+:$PYTHONPATH}}"
exec {program} "$@"
"""


def inject(launch: Launch) -> None:
    env = launch.env
    if env.get(_VARIABLE) == str(launch.folder):
        return
    env[_VARIABLE] = str(launch.folder)
    plan = {
        **launch.plan._asdict(),
        "first": [test.id for test in launch.plan.first],
        "root": os.path.realpath(launch.context.checkout.root),
    }
    (launch.folder / "python-plan.json").write_text(json.dumps(plan))
    scripts = _script_text(launch.context)
    if "PYTHONPATH" in scripts:
        _wrap_programs(launch)
    if env.get("PYTHONPATH"):
        env["PYTHONPATH"] = _HOOKS + os.pathsep + env["PYTHONPATH"]
    elif "PYTHONPATH" not in scripts or not re.search(_READS_PYTHONPATH, scripts):
        env["PYTHONPATH"] = _HOOKS
        if _tox_ignores_pythonpath(launch.context):
            tables = ("testenv", "env_run_base", "tool.tox.env_run_base")
            overrides = [f"{table}.pass_env+={name}" for table in tables for name in ("PYTHONPATH", _VARIABLE)]
            env["TOX_OVERRIDE"] = ";".join(filter(None, [env.get("TOX_OVERRIDE"), *overrides]))


def _tox_ignores_pythonpath(context: CheckContext) -> bool:
    """Whether tox runs under `python -E`, as pipx installs it. The hooks then cannot patch tox itself."""
    for call in context.invocations:
        words = list(call.argv) if call.module == "tox" else []
        if call.program == "tox" and (path := context.which(call)):
            with contextlib.suppress(OSError), open(path, encoding="latin-1") as script:
                words = script.readline(1000).split()
        if "-E" in words or "-I" in words:
            return True
    return False


def _script_text(context: CheckContext) -> str:
    """Return the check's command together with the scripts that it runs."""
    texts = [str(context.check.command)]
    for name in {*context.analysis.scripts, os.path.join(context.check.cwd, "package.json")}:
        path = os.path.join(context.checkout.root, name)
        if os.path.isfile(path):
            with contextlib.suppress(OSError), open(path, encoding="latin-1") as script:
                texts.append(script.read(1 << 18))
    return "\n".join(texts)


def _wrap_programs(launch: Launch) -> None:
    """Put wrappers on PATH that add the hooks again, after a command such as `PYTHONPATH=src pytest` drops them."""
    folder = launch.folder / "python-wrappers"
    folder.mkdir()
    entries = launch.env.get("PATH", os.defpath).split(os.pathsep)
    versioned = (call.program for call in launch.context.invocations if call.program.startswith("python3."))
    for name in {*_PROGRAMS, *versioned}:
        if any(os.access(f"{entry}/{name}", os.X_OK) for entry in entries):
            words = {"folder": str(folder), "hooks": _HOOKS, "program": name}
            (folder / name).write_text(_WRAPPER.format_map({key: shlex.quote(word) for key, word in words.items()}))
            (folder / name).chmod(0o755)
    launch.env["PATH"] = os.pathsep.join([str(folder), *entries])

"""Results from Vitest, Jest, Mocha and node:test, through a script that NODE_OPTIONS loads into each Node process."""

import json
import os
import shlex
import shutil
from pathlib import Path

from checks.context import CheckContext
from checks.results.report import Launch, Report

_HOOKS = Path(__file__).parents[1] / "hooks/node"
_PROGRAMS = ("vitest", "vitest.mjs", "jest", "jest.js", "mocha", "_mocha", "mocha.js")
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "turbo", "nx", "lerna")

# Scripts such as `NODE_OPTIONS=--experimental-vm-modules jest` replace the variable. This `node` adds our option again.
# It leaves PATH so that a version manager's shim cannot call it back, and the preload puts it back.
_NODE_WRAPPER = """\
#!/bin/sh
option={option}
folder={folder}
case $NODE_OPTIONS in *"$option"*) ;; *) export NODE_OPTIONS="$NODE_OPTIONS $option" ;; esac
rest=$PATH:
while case $rest in *"$folder":*) true ;; *) false ;; esac; do rest=${{rest%%"$folder":*}}${{rest#*"$folder":}}; done
export PATH="${{rest%:}}" FOREMERGE_NODE_WRAPPED=1
exec node "$@"
"""


def prepare(launch: Launch) -> None:
    folder = launch.folder / "node"
    # Node's own coverage report counts every file that is loaded, except those in a node_modules folder.
    hooks = folder / "node_modules/foremerge"
    hooks.mkdir(parents=True)
    for hook in _HOOKS.glob("*.cjs"):
        shutil.copyfile(hook, hooks / hook.name)
    loader = hooks / "load.cjs"
    option = f"--require={json.dumps(str(loader), ensure_ascii=False)}"
    root = os.path.realpath(launch.context.checkout.root)
    # The settings are in the file because tools such as Turborepo pass on NODE_OPTIONS and drop unknown variables.
    settings = {
        "reports": str(folder),
        "option": option,
        "bin": str(folder / "bin"),
        "failFast": launch.plan.fail_fast,
        "keepGoing": launch.plan.keep_going,
        "first": sorted({f"{root}/{test.file}" for test in launch.plan.first if test.file}),
    }
    if "PYTEST_CURRENT_TEST" in launch.env:
        settings["pytestTest"] = launch.env["PYTEST_CURRENT_TEST"]
    loader.write_text(f"require('./preload.cjs')({json.dumps(settings)});\n")
    launch.env["NODE_OPTIONS"] = f"{launch.env.get('NODE_OPTIONS', '')} {option}".lstrip()
    if is_started_by(launch.context) or any(call.program in _SCRIPT_RUNNERS for call in launch.context.invocations):
        wrapper = folder / "bin/node"
        wrapper.parent.mkdir()
        wrapper.write_text(_NODE_WRAPPER.format(option=shlex.quote(option), folder=shlex.quote(str(wrapper.parent))))
        wrapper.chmod(0o755)
        launch.env["PATH"] = f"{wrapper.parent}{os.pathsep}{launch.env.get('PATH', os.defpath)}"


def read(launch: Launch) -> list[Report]:
    paths = sorted((launch.folder / "node").glob("*.jsonl"))
    if not paths:
        return []
    from checks.results import node_reports

    return [node_reports.parse(path, launch.context.checkout.root) for path in paths]


def is_started_by(context: CheckContext) -> bool:
    for call in context.invocations:
        if call.program in _PROGRAMS:
            return True
        is_wrapper = call.program in ("node", "tsx", "c8", "nyc", "cross-env")
        if is_wrapper and any(os.path.basename(word) in (*_PROGRAMS, "--test") for word in call.argv[1:]):
            return True
    return False

"""Runs a shell line under the result adapters, as a check would."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

from checks.commands.analysis import Files, analyze_command
from checks.results import collect
from checks.results.report import Launch, Plan
from tests.support.tools import TOOLS, missing

DEFAULT_PLAN = Plan()


def use_runners(monkeypatch, name="python-runners"):
    """Put one of `.ci/tools`' virtualenvs first on PATH. The default has pytest's plugins, Django, tox and nox."""
    folder = TOOLS / name / "bin"
    if not (folder / "pytest").exists():
        missing(f"{name} is not installed")
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def run(tmp_path, line, files=None, plan=DEFAULT_PLAN, report=None, **env):
    """Write `files` in tmp_path/project and run `line` there."""
    root = tmp_path / "project"
    root.mkdir(exist_ok=True)
    for name, text in (files or {}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    analysis = analyze_command(line, ".", Files(lambda path: (files or {}).get(path), lambda name: []))
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **env}
    context = SimpleNamespace(
        check=SimpleNamespace(name="test", command=line, cwd=".", report=report),
        checkout=SimpleNamespace(root=root),
        cwd=root,
        env=env,
        analysis=analysis,
        which=lambda call: shutil.which(call.argv[0], path=env["PATH"]),
        invocations=analysis.invocations,
    )
    launch = Launch(context, dict(env), Path(tempfile.mkdtemp(dir=tmp_path)), tmp_path / "log", plan)
    collect.prepare(launch)
    done = subprocess.run(line, shell=True, cwd=root, env=launch.env, capture_output=True, text=True)
    launch.log.write_text(done.stdout + done.stderr)
    print(done.stdout, done.stderr)
    found = collect.read(launch)
    tests = {test.id: test for test in found.tests} if found else {}
    statuses = {name: test.status for name, test in tests.items()}
    output = done.stdout + done.stderr
    return SimpleNamespace(report=found, tests=tests, statuses=statuses, code=done.returncode, output=output, root=root)

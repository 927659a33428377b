"""The tool as users have it: installed from a wheel, away from this checkout."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

PROJECT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def test_the_wheel_works_inside_a_project_with_its_own_checks_and_gate(project, tmp_path):
    venv = tmp_path / "tool"
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=PROJECT, check=True)
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, venv], check=True)
    subprocess.run([UV, "pip", "install", "-q", "--no-deps", "--python", venv, *tmp_path.glob("*.whl")], check=True)
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    assert not {"checks", "gate"} & {path.name for path in packages.iterdir()}
    assert set(os.listdir(packages / "_foremerge_gate/gate/http/board")) == set(os.listdir(PROJECT / "gate/http/board"))

    own = dict.fromkeys(["checks.py", "gate/__init__.py", "typer.py", "json.py"], "raise SystemExit('the project\\'s')")
    agent = project('[checks.test]\ncommand = ["true"]\n', own).worktree("agent", {"a": "a"})
    for program in ("foremerge", "fmg"):
        env = os.environ | {"PYTHONPATH": "."}
        done = subprocess.run([venv / "bin" / program, "accept"], cwd=agent.root, env=env, capture_output=True)
        assert done.stdout.startswith(b"ACCEPTED"), done.stderr


def test_the_demo_goes_through_every_verdict():
    done = subprocess.run(["sh", PROJECT / "docs/demo.sh"], capture_output=True, text=True, check=True)
    verdicts = ("UNVERIFIED", "FAILED", "VERIFIED", "ACCEPTED", "UNVERIFIED")
    assert tuple(line.split()[0] for line in done.stdout.splitlines() if line.startswith(verdicts)) == verdicts

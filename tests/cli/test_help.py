"""`--help` in a terminal of 80 columns, and what a call imports."""

import re
import subprocess
import sys

import pytest

EVERYDAY = [
    "init",
    "setup",
    "task",
    "list",
    "attach",
    "sync",
    "doctor",
    "verify",
    "review",
    "accept",
    "land",
    "merge",
    "cleanup",
]


def help_of(repo, *command):
    return repo.run(*command, "--help", text=True, env={"COLUMNS": "80"}).stdout


def test_everyday_commands_come_first_and_every_summary_fits_on_one_line(main):
    _options, *panels = help_of(main).split("╭─ ")[1:]
    assert [panel.split()[0] for panel in panels] == ["Everyday", "Inspect", "Coordination", "Called"]
    names = [re.findall(r"^│ (\S*)", panel, re.MULTILINE) for panel in panels]
    assert names[0] == EVERYDAY
    assert names[1][:5] == ["status", "log", "checks", "reconcile", "daemon"]
    assert all(name for panel in names for name in panel), "a summary wraps"


@pytest.mark.parametrize("command", ["accept", "land", "merge", "sync", "log"])
def test_name_is_explained_in_the_same_words(main, command):
    words = " ".join(help_of(main, command).replace("│", " ").split())
    assert "A task name, branch, worktree path or changeset id." in words
    assert ("[NAME | show ID]" in words) == (command == "log")


@pytest.mark.parametrize(
    ("arguments", "modules"),
    [
        (["verify"], []),
        (["verify", "--fresh"], []),
        (["land"], []),
        (["hook", "stop"], []),
        (["doctor"], ["gate.cli.commands.doctor"]),
    ],
)
def test_a_call_imports_only_its_own_command(main, arguments, modules):
    code = f"import sys; from gate.cli.main import run; run({arguments}); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], cwd=main.root, input="", capture_output=True, text=True)
    imported = done.stdout.splitlines()[-1].split()
    assert [name for name in imported if name.startswith("gate.cli.commands.")] == modules
    assert ("typer" in imported) == bool(modules)

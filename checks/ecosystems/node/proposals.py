"""Proposes checks from the scripts in package.json."""

import re

from checks.commands.analysis import package_scripts
from checks.config.registry import Command
from checks.ecosystems.node.project import Project
from checks.files.checkout import Checkout, joined
from checks.proposals import Proposal

_SCRIPTS = {
    "test": ["test", "test:unit", "unit", "tests-only", "test-spec", "spec"],
    "lint": ["lint", "eslint"],
    "types": ["typecheck", "type-check", "check-types", "types", "tsc"],
}
_UNSUITABLE = r"no test specified|--watch(?!(?:All)?=false)|--fix\b|--write\b|\bvitest (?:watch|dev)\b"
_EVERY_MEMBER = {
    "npm": ["npm", "run", "--workspaces", "--if-present"],
    "pnpm": ["pnpm", "--recursive", "run"],
    "yarn": ["yarn", "workspaces", "run"],
    "bun": ["bun", "run", "--filter", "*"],
}


def find_proposals(checkout: Checkout, folder: str, project: Project) -> list[Proposal]:
    if folder != project.folder:
        return []  # the workspace's checks cover its members
    manager = project.manager
    scripts, *members = (_suitable_scripts(checkout, each) for each in project.wants)
    found = []
    for name, choices in _SCRIPTS.items():
        commands: list[Command] = []
        for script in (script for script in choices if script in scripts):
            command = [manager, "test"] if script == "test" and manager != "bun" else [manager, "run", script]
            if manager == "npm" and re.search(r"\baud(it)?\b", scripts.get(f"post{script}", "")):
                command.append("--ignore-scripts")  # an audit's result changes over time, even for the same code
            commands.append(command)
        if not commands and any(choices[0] in member for member in members):
            every = ["yarn", "workspaces", "foreach", "--all", "run"] if project.is_berry else _EVERY_MEMBER[manager]
            commands.append([*every, choices[0]])
        if commands and name == "test" and "build" in scripts:
            commands.insert(1, f"{manager} run build && {' '.join(commands[0])}")
        if commands:
            found.append(Proposal(name, commands, env={"CI": "1"}))
    return found


def _suitable_scripts(checkout: Checkout, folder: str) -> dict[str, str]:
    scripts = package_scripts(checkout.read_text(joined(folder, "package.json")))
    return {name: str(text) for name, text in scripts.items() if not re.search(_UNSUITABLE, str(text))}

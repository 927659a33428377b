"""Proposes the test, lint and type checks of a Node project, from its package.json scripts."""

import re

from checks.commands.analysis import package_scripts
from checks.config.registry import Command, format_command
from checks.ecosystems.node.project import project_near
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


def find_proposals(checkout: Checkout, folder: str) -> list[Proposal]:
    project = project_near(checkout, folder)
    if folder != project.folder:
        return []  # the workspace's checks cover its members
    manager = project.manager
    texts = (checkout.read_text(joined(each, "package.json")) for each in project.wants)
    scripts, *members = (
        {name: str(code) for name, code in package_scripts(text).items() if not re.search(_UNSUITABLE, str(code))}
        for text in texts
    )
    every = ["yarn", "workspaces", "foreach", "--all", "run"] if project.is_berry else _EVERY_MEMBER[manager]
    build = [manager, "run", "build"] if "build" in scripts else [*every, "build"]
    has_build = any("build" in each for each in (scripts, *members))
    found = []
    for name, choices in _SCRIPTS.items():
        commands: list[Command] = []
        for script in (script for script in choices if script in scripts):
            command = [manager, "test"] if script == "test" and manager != "bun" else [manager, "run", script]
            if manager == "npm" and re.search(r"\baud(it)?\b", scripts.get(f"post{script}", "")):
                command.append("--ignore-scripts")  # an audit's result changes over time, even for the same code
            commands.append(command)
        if not commands and any(choices[0] in member for member in members):
            commands.append([*every, choices[0]])
        if commands and name == "test" and has_build:
            commands.insert(1, f"{format_command(build)} && {format_command(commands[0])}")
        if commands:
            found.append(Proposal(name, commands, env={"CI": "1"}))
    return found

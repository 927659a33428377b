"""Proposes checks from a project's own scripts: package.json scripts, and make, just or mise tasks."""

import re

from checks.commands.analysis import CommandAnalysis, Files, analyze_command, package_scripts
from checks.commands.recipes import recipe_lines
from checks.config.registry import Command
from checks.ecosystems.node.project import project_near
from checks.files.checkout import Checkout, joined
from checks.files.package_managers import NODE_MANAGERS
from checks.proposals import Proposal

_IDLE_PROGRAMS = NODE_MANAGERS | {"make", "just", "mise", "run-s", "run-p", "npm-run-all"}
_IDLE_PROGRAMS |= {"echo", "true", "printf", "sleep"}
_CHECK_SCRIPT = r"check|validate|(?:check|lint)[:-].+|.+[:-]check|test[:-](?:lint|types?|typecheck)"
_GENERATOR = r"(?:gen|generate|codegen)(?:[:-].+)?"
# These edit files, never end, or ask a server whose answer changes over time.
_UNSUITABLE_NAME = r"\b(?:fix|write|watch|staged|audit|outdated|updates?|links)\b"
_UNSUITABLE_WORDS = frozenset(["--fix", "--write", "--watch", "--apply", "audit", "outdated"])
_TASK_FILES = {
    ("make",): ("GNUmakefile", "Makefile", "makefile"),
    ("just",): ("justfile", "Justfile", ".justfile"),
    ("mise", "run"): ("mise.toml", ".mise.toml"),
}
_TASKS = {"test": ("test", "tests", "check"), "lint": ("lint",), "generate": ("generate", "gen", "codegen")}


def work_of(checkout: Checkout, command: Command, folder: str) -> set[tuple[str, ...]]:
    """Return the folder and words of each call in a command that can fail, unlike `echo no tests yet`."""
    found = _analyze(checkout, command, folder)
    calls = [*found.computed, *(call for call in found.invocations if call.program not in _IDLE_PROGRAMS)]
    return {(call.cwd, *call.argv) for call in calls}


def _analyze(checkout: Checkout, command: Command, folder: str) -> CommandAnalysis:
    return analyze_command(command, folder, Files(checkout.read_text, checkout.tracked.named, checkout.cache))


def more_package_scripts(checkout: Checkout, folder: str, proposed: list[Proposal]) -> list[Proposal]:
    """Return the further checks and the generators in a package.json, without those that only repeat other ones."""
    project = project_near(checkout, folder)
    if project.folder != folder:
        return []
    scripts = package_scripts(checkout.read_text(joined(folder, "package.json")))
    names = [name for name in scripts if re.fullmatch(f"{_CHECK_SCRIPT}|{_GENERATOR}", name)]
    work = {name: work_of(checkout, [project.manager, "run", name], folder) for name in names}
    covered = {call for each in proposed for call in work_of(checkout, each.commands[0], folder)}
    found = []
    for name in sorted(names, key=lambda name: len(work[name])):  # the parts come before a script that runs them all
        analysis = _analyze(checkout, [project.manager, "run", name], folder)
        words = {word for call in (*analysis.invocations, *analysis.computed) for word in call.argv}
        if work[name] <= covered or re.search(_UNSUITABLE_NAME, name) or words & _UNSUITABLE_WORDS:
            continue
        covered |= work[name]
        is_generator = bool(re.fullmatch(_GENERATOR, name))
        found.append(Proposal(name, [[project.manager, "run", name]], env={"CI": "1"}, is_generator=is_generator))
    return found


def with_tasks(checkout: Checkout, found: list[Proposal]) -> list[Proposal]:
    """Add a task runner's targets as a last resort. A target hides what it runs, and often does more than check."""
    for runner, files in _TASK_FILES.items():
        text = next(filter(None, map(checkout.read_text, files)), "")
        for name, targets in _TASKS.items() if text else ():
            for target in targets:
                command = [*runner, target]
                asserts = any(re.match(r"test |\[ ", line) for line in recipe_lines(text, [target]))
                if asserts or work_of(checkout, command, "."):
                    same = [each for each in found if each.name == name]
                    if not same:
                        found.append(Proposal(name, [command], is_test=name == "test", is_generator=name == "generate"))
                    elif len(same) == 1 and same[0].cwd == ".":
                        same[0].commands.append(command)
                    break
    return found

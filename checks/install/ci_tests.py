"""Adds the way that a project's CI runs its tests, for when the usual commands fail."""

import re
import shlex

from checks.config.registry import Command, format_command
from checks.ecosystems.python.discovery import project_at
from checks.ecosystems.python.project import name_of
from checks.files.checkout import Checkout
from checks.install.workflows import Job
from checks.proposals import Proposal

_TEST_COMMANDS = {
    "python": r"pytest|unittest|django(?:-admin)? test|(?:python3? )?\S*(?:manage\.py test|(?:run_?)?tests?\.py)",
    "node": r"(?:npm|pnpm|yarn|bunx?|npx)(?: \S+)* (?:test\S*|vitest|jest|mocha)",
}
# A command that runs only these would pass with the rest of the suite broken.
_PART_OF_THE_SUITE = r"bench|codspeed|^pytest.* (?:-k|--co|--collect-only|\S+\.py)\b"
_DJANGO_SETTINGS = r"(?m)^[^#:\n]*\bDJANGO_SETTINGS_MODULE *= *([\w.]+)$"
_CI_TOOLS = r"pip|pipx|wheel|build|twine|virtualenv|uv|pipenv|coveralls|codecov|(?:tox|nox|hatch|poetry|pdm)(?:-.+)?"
_BUILD = r"\b(?:build|build_ext|compile\w*|bundle|generate|codegen|tsc)\b"
_BUILDERS = r"(?:npm|pnpm|yarn|bun|npx|make|just|(?:python3?|node|bash|sh) \S+\.\w+|\S+/\S+)(?: |$)"


def add_ci_tests(checkout: Checkout, jobs: list[Job], found: list[Proposal]) -> None:
    """Give the top folder's tests more alternatives: CI's own command, and the builds that CI runs first."""
    for proposal in found:
        pattern = _TEST_COMMANDS.get(str(proposal.ecosystem))
        if not (pattern and proposal.is_test and proposal.cwd == "."):
            continue
        runs = ((job, argv) for job in jobs for argv in job.commands if _runs_suite(pattern, shlex.join(argv)))
        if not (first := next(runs, None)):
            continue
        job, argv = first
        usual = proposal.commands[0]
        if proposal.ecosystem == "python":
            usual = ["python", "-m", *argv] if argv[0] in ("django", "unittest") else argv
            _add(proposal, usual, len(proposal.commands))
            _use_environment(checkout, job, proposal)
        if builds := [each for each in map(shlex.join, job.commands[: job.commands.index(argv)]) if _is_build(each)]:
            # It goes before the alternatives that run fewer tests.
            _add(proposal, " && ".join([*builds, format_command(usual)]), 1)


def _runs_suite(pattern: str, command: str) -> bool:
    return bool(re.match(f"(?:{pattern})(?: |$)", command)) and not re.search(_PART_OF_THE_SUITE, command)


def _is_build(command: str) -> bool:
    is_other_work = re.search(r"\b(?:install|add|docs?|docker|publish|deploy|release)\b", command)
    return bool(re.match(_BUILDERS, command) and re.search(_BUILD, command) and not is_other_work)


def _add(proposal: Proposal, command: Command, position: int) -> None:
    if command not in proposal.commands:
        proposal.commands.insert(position, command)


def _use_environment(checkout: Checkout, job: Job, proposal: Proposal) -> None:
    """Give Python tests the packages and the Django settings that they have in CI."""
    project, names = project_at(checkout, "."), [*job.pip_packages]
    if job.runs_tox:
        names += map(name_of, project.bundles["tox:testenv"])
        if settings := re.search(_DJANGO_SETTINGS, checkout.read_text("tox.ini") or ""):
            proposal.env = {"DJANGO_SETTINGS_MODULE": settings[1]}
    proposal.packages = tuple(name for name in names if name != project.name and not re.fullmatch(_CI_TOOLS, name))

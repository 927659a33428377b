"""Proposes the linters that a project's CI runs."""

import shlex
from typing import NamedTuple

from checks.install.workflows import Job
from checks.proposals import Proposal


class _Linter(NamedTuple):
    words: list[str]
    """How its command starts."""
    name: str
    ecosystem: str
    edits_without_check: bool = False


_LINTERS = [
    _Linter(["ruff", "check"], "lint", "python"),
    _Linter(["flake8"], "lint", "python"),
    _Linter(["pycodestyle"], "lint", "python"),
    _Linter(["pylint"], "lint", "python"),
    _Linter(["ruff", "format"], "format", "python", edits_without_check=True),
    _Linter(["black"], "format", "python", edits_without_check=True),
    _Linter(["isort"], "imports", "python", edits_without_check=True),
    _Linter(["mypy"], "types", "python"),
    _Linter(["pyright"], "types", "python"),
    _Linter(["basedpyright"], "types", "python"),
    _Linter(["ty", "check"], "types", "python"),
    _Linter(["cargo", "clippy"], "lint", "rust"),
    _Linter(["golangci-lint", "run"], "lint", "go"),
    _Linter(["staticcheck"], "lint", "go"),
]
# With these, a linter edits files, installs packages, cannot fail, or checks nothing.
_UNSUITABLE_OPTIONS = frozenset(["--fix", "--install-types", "--exit-zero", "--version", "--help"])


def with_ci_linters(jobs: list[Job], found: list[Proposal]) -> list[Proposal]:
    """Add each linter that CI runs in the top folder. If it is already proposed, CI's command is tried first."""
    commands = [argv for job in jobs for argv in job.commands]
    for linter in _LINTERS:
        beside = [each for each in found if (each.cwd, each.ecosystem) == (".", linter.ecosystem)]
        argv = next((each for each in commands if _is_check_by(linter, each)), None)
        if not (argv and beside):
            continue
        argv = _adapted(argv)
        if same := next((each for each in beside if each.commands[0][: len(linter.words)] == linter.words), None):
            same.commands = [argv, *(command for command in same.commands if command != argv)]
            same.command = shlex.join(argv)
            continue
        name = argv[0] if any(each.name == linter.name for each in beside) else linter.name
        tool = argv[0] if linter.ecosystem == "python" else ""
        found.append(Proposal(name, [argv], ecosystem=linter.ecosystem, tool=tool))
    return found


def _is_check_by(linter: _Linter, argv: list[str]) -> bool:
    if argv[: len(linter.words)] != linter.words or not _UNSUITABLE_OPTIONS.isdisjoint(argv):
        return False
    return not linter.edits_without_check or "--check" in argv or "--check-only" in argv


def _adapted(argv: list[str]) -> list[str]:
    """Return CI's command as it must run in a worktree."""
    if argv[:2] == ["ruff", "check"] and "--no-fix" not in argv:  # the configuration may turn fixing on
        return [*argv[:2], "--no-fix", *argv[2:]]
    if argv[0] == "flake8" and not any(word.startswith("--extend-exclude") for word in argv):
        return [argv[0], "--extend-exclude=.venv", *argv[1:]]  # CI often has no virtualenv in the project
    return argv

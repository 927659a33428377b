"""Proposes checks for a Python project, from its manifests."""

import posixpath

from checks.commands.pytest_config import effective_selection
from checks.config.registry import Command
from checks.ecosystems.python.manifests import read_ini
from checks.ecosystems.python.pre_commit import hook_versions
from checks.ecosystems.python.project import Project, name_of
from checks.files.checkout import Checkout
from checks.files.kinds import is_test_file
from checks.files.memo import Reads, table
from checks.proposals import Proposal


def find_proposals(checkout: Checkout, project: Project) -> list[Proposal]:
    base, reads = checkout.root / project.folder, Reads()
    tools = table(reads.toml(base / "pyproject.toml"), "tool")
    sections = {name for file in ("setup.cfg", "tox.ini") for name in read_ini(reads.text(base / file))}

    hooks = hook_versions(checkout, project.folder)

    def requirement(tool: str, *other_hooks: str) -> str:
        """Return the tool with pre-commit's version, unless the project's own requirements decide the version."""
        version = next(filter(None, map(hooks.get, (tool, *other_hooks))), "")
        listed = [each for bundle in (project.runtime, *project.bundles.values()) for each in bundle]
        is_decided = any(name_of(each) == tool and (project.lock or each.strip() != tool) for each in listed)
        return f"{tool}=={version}" if version and not is_decided else tool

    def is_configured(tool: str, *files: str) -> bool:
        return tool in tools or tool in sections or any((base / file).exists() for file in files)

    found = []
    if commands := _test_commands(checkout, project):
        found.append(Proposal("test", commands, tool="" if "manage.py" in commands[0] else "pytest"))
    ruff = requirement("ruff", "ruff-check", "ruff-format")
    if is_configured("ruff", "ruff.toml", ".ruff.toml") or hooks.keys() & {"ruff", "ruff-check"}:
        commands = [["ruff", "check", "--no-fix", "."]]
        if hooks.keys() & {"ruff", "ruff-check"}:  # the hook is given only Python files
            commands.append(["ruff", "check", "--no-fix", "--extend-exclude=*.toml", "."])
        found.append(Proposal("lint", commands, tool=ruff))
    elif is_configured("flake8", ".flake8") or "flake8" in hooks:
        found.append(Proposal("lint", [["flake8", "--extend-exclude=.venv"]], tool=requirement("flake8")))
    if "ruff-format" in hooks:
        found.append(Proposal("format", [["ruff", "format", "--check", "."]], tool=ruff))
    elif "black" in hooks:
        found.append(Proposal("format", [["black", "--check", "."]], tool=requirement("black")))
    if "isort" in hooks:
        found.append(Proposal("imports", [["isort", "--check-only", "."]], tool=requirement("isort")))
    if is_configured("mypy", "mypy.ini", ".mypy.ini"):
        packages = [name for name in ("src", project.name.replace("-", "_")) if name and (base / name).is_dir()]
        commands = [["mypy", *(packages[:1] or ["."])], ["mypy"]]
        if table(tools, "mypy").keys() & {"files", "packages", "modules"}:
            commands.reverse()
        found.append(Proposal("types", commands, tool=requirement("mypy")))
    return found


def _test_commands(checkout: Checkout, project: Project) -> list[Command]:
    files = [posixpath.relpath(path, project.folder) for path in checkout.tracked.under(project.folder)]
    names = {path: posixpath.basename(path) for path in files if path.endswith(".py")}
    others = [path for path, name in names.items() if name in ("test.py", "tests.py")]  # pytest does not collect these
    tests = [path for path, name in names.items() if is_test_file(name) and path not in others]
    is_configured = effective_selection(project.folder, checkout.read_text) is not None
    if "manage.py" in files and "pytest" not in project.mentions and (tests or others):
        return [["python", "manage.py", "test"]]
    if not (tests or others or is_configured):
        return []
    # With -m, the current folder is importable: a project that is not installed relies on that.
    pytest = ["pytest", "-q"] if project.is_installable else ["python", "-m", "pytest", "-q"]
    if others and not tests and not is_configured:
        return [[*pytest, *others]]
    folders = [name for name in ("tests", "test") if any(path.startswith(f"{name}/") for path in tests)]
    commands: list[Command] = [pytest, *([["python", "-m", *pytest]] if project.is_installable else [])]
    if folders and any(not path.startswith(f"{folders[0]}/") for path in tests):  # skip benchmarks and examples
        commands.append([*pytest, folders[0]])
    return commands

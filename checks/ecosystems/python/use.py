"""One call of a Python program in a check, with its project and the virtualenv that it should run in."""

import os

from checks.commands.analysis import Invocation
from checks.context import CheckContext
from checks.ecosystems.python import environments, imports
from checks.ecosystems.python.discovery import project_near
from checks.ecosystems.python.environments import Environment, tool_of
from checks.ecosystems.python.inline_install import InlineInstall
from checks.ecosystems.python.project import normalised
from checks.files.checkout import is_within, joined
from checks.files.package_managers import PYTHON_MANAGERS
from checks.findings import Fix

# These tools read code as text or build their own environment, so they do not import the installed packages.
_IMPORT_NOTHING = frozenset(
    """ruff black isort flake8 pyflakes pycodestyle codespell yamllint pre-commit pre_commit compileall py_compile venv
    pip pip3 uv poetry pdm pipenv hatch tox nox build""".split()  # noqa: SIM905
)
TEST_RUNNERS = frozenset(["pytest", "py.test", "coverage", "nose2"])
TOOLS = TEST_RUNNERS | {"mypy", "dmypy", "pyright", "ruff", "black", "isort", "flake8", "pylint", "tox", "nox"}
_PACKAGES = {"py.test": "pytest", "dmypy": "mypy"}


class PythonUse:
    def __init__(self, context: CheckContext, call: Invocation) -> None:
        self.context = context
        self.checkout = context.checkout
        self.call = call
        self.tool = tool_of(call)
        launchers = (each for each in context.invocations if each.program == call.launcher)
        chosen = (joined(each.cwd, each.options["--project"]) for each in launchers if each.options.get("--project"))
        self.project = project_near(self.checkout, next(chosen, call.cwd))
        self.imports = self.tool not in _IMPORT_NOTHING or normalised(self.tool) == self.project.name
        self.venv = environments.own_venv(context, call, self.project)
        declines = any("--no-sync" in each.argv or "--no-project" in each.argv for each in context.invocations)
        self.syncs = call.launcher == "uv" and "pyproject.toml" in self.project.manifests and not declines
        self.inline_install = InlineInstall(context, call, self.project)

    def fix(self, *, anew: bool = False) -> Fix:
        """Return the fix that installs the virtualenv. With `anew`, the existing one will be moved aside first."""
        from checks.ecosystems.python.installers import installer

        calls = [self.call, *(call for call in self.context.all_calls() if is_within(call.cwd, self.project.workspace))]
        tools = {_PACKAGES.get(name, name) for name in map(tool_of, calls) if name in TOOLS | PYTHON_MANAGERS}
        tools |= {name for name in map(tool_of, calls) if name in self.project.mentions}
        tools |= {"pip" for name in map(tool_of, calls) if name in ("pip", "pip3")}  # uv's virtualenvs lack it
        keep = not anew and os.path.exists(self.checkout.root / self.venv / "pyvenv.cfg")
        return installer(self.checkout, self.project, self.venv, tools, keep=keep)

    def replacement(self, aside: str | None = None) -> Fix | None:
        """Return the fix that makes this worktree's virtualenv, or None if the command names another one by path."""
        is_replaced = "/" not in self.call.argv[0] or environments.named_venv(self.context, self.call) == self.venv
        return self.fix(anew=aside == self.venv) if is_replaced else None

    def unimportable(self, environment: Environment | None) -> str | None:
        applies = self.tool in ("pytest", "py.test") and not (self.syncs or self.inline_install.is_possible)
        if not (applies and environment and self.project.exists) or self.context.check.after:
            return None
        return imports.unimportable(self.context, self.call, self.project, environment.sites)

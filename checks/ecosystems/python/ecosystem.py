"""The Python ecosystem: finds the environment of each call, and checks that it is current and this checkout's."""

import contextlib
import os
import re
from collections.abc import Collection

from checks.commands.analysis import Invocation
from checks.config.registry import format_command
from checks.context import CheckContext
from checks.ecosystem_catalog import ECOSYSTEMS
from checks.ecosystems.python import environments, imports, site_packages
from checks.ecosystems.python.environments import Environment, InlineInstall, tool_of
from checks.ecosystems.python.project import Project, name_of, normalised
from checks.ecosystems.python.site_packages import examine_extensions
from checks.files.checkout import Checkout, is_within, joined, parent_folders
from checks.files.memo import Reads, list_folder, memoised, read_start
from checks.files.package_managers import PYTHON_MANAGERS
from checks.findings import Fix, Kind, blocker
from checks.programs import locate
from checks.proposals import Proposal
from checks.setups import Setups
from checks.text import format_list

# These tools read code as text or build their own environment, so they do not import the installed packages.
_IMPORT_NOTHING = frozenset(
    """ruff black isort flake8 pyflakes pycodestyle codespell yamllint pre-commit pre_commit compileall py_compile venv
    pip pip3 uv poetry pdm pipenv hatch tox nox build""".split()  # noqa: SIM905
)
_TEST_RUNNERS = frozenset(["pytest", "py.test", "coverage", "nose2"])
_TOOLS = _TEST_RUNNERS | {"mypy", "dmypy", "pyright", "ruff", "black", "isort", "flake8", "pylint", "tox", "nox"}
_PACKAGES = {"py.test": "pytest", "dmypy": "mypy"}


def propose_checks(checkout: Checkout, folder: str) -> list[Proposal]:
    from checks.ecosystems.python.proposals import find_proposals

    return find_proposals(checkout, _project_at(checkout, folder))


def install_fix(checkout: Checkout, folder: str, tools: Collection[str]) -> Fix:
    from checks.ecosystems.python.installers import installer

    project = _project_at(checkout, folder)
    return installer(checkout, project, joined(project.workspace, ".venv"), tools, keep=False)


def diagnose(context: CheckContext, calls: list[Invocation]) -> None:
    for call in {(call.argv[0], call.module, call.cwd, call.launcher): call for call in reversed(calls)}.values():
        _Call(context, call).examine()


def _project_near(checkout: Checkout, cwd: str) -> Project:
    """Return the project that `cwd` belongs to. A manifest higher up wins over a lone requirements file."""
    folder = checkout.nearest(cwd, "pyproject.toml", "setup.py")
    folder = folder or checkout.nearest(cwd, *ECOSYSTEMS["python"].manifests)
    return _project_at(checkout, folder or (cwd if os.path.isdir(checkout.root / cwd) else "."))


def _project_at(checkout: Checkout, folder: str) -> Project:
    def read(reads: Reads) -> tuple[object, ...]:
        from checks.ecosystems.python.manifests import read_project

        return tuple(read_project(checkout, folder, reads))

    return Project._make(memoised(checkout, ("python-project", folder), read))


class _Call:
    """Diagnoses one call of a Python program, and the environment in which it would run."""

    def __init__(self, context: CheckContext, call: Invocation) -> None:
        self.context = context
        self.checkout = context.checkout
        self.call = call
        self.tool = tool_of(call)
        launchers = (each for each in context.invocations if each.program == call.launcher)
        chosen = (joined(each.cwd, each.options["--project"]) for each in launchers if each.options.get("--project"))
        self.project = _project_near(self.checkout, next(chosen, call.cwd))
        self.imports = self.tool not in _IMPORT_NOTHING or normalised(self.tool) == self.project.name
        self.venv = environments.own_venv(context, call, self.project)
        declines = any("--no-sync" in each.argv or "--no-project" in each.argv for each in context.invocations)
        self.syncs = call.launcher == "uv" and "pyproject.toml" in self.project.manifests and not declines
        self.inline_install = InlineInstall(context, call, self.project)

    def fix(self, *, anew: bool = False) -> Fix:
        """Return the fix that installs the virtualenv. With `anew`, the existing one will be moved aside first."""
        from checks.ecosystems.python.installers import installer

        calls = [self.call, *(call for call in self.context.all_calls() if is_within(call.cwd, self.project.workspace))]
        tools = {_PACKAGES.get(name, name) for name in map(tool_of, calls) if name in _TOOLS | PYTHON_MANAGERS}
        tools |= {name for name in map(tool_of, calls) if name in self.project.mentions}
        tools |= {"pip" for name in map(tool_of, calls) if name in ("pip", "pip3")}  # uv's virtualenvs lack it
        keep = not anew and os.path.exists(self.checkout.root / self.venv / "pyvenv.cfg")
        return installer(self.checkout, self.project, self.venv, tools, keep=keep)

    def examine(self) -> None:
        context, call, venv = self.context, self.call, self.venv
        if self.tool in ("tox", "nox"):
            self._examine_tool_environments(joined(call.cwd, f".{self.tool}"))
        elif self.tool == "dmypy":
            self._examine_daemon()
        if self._points_elsewhere():
            return
        if (self.tool in PYTHON_MANAGERS and not call.module) or call.launcher in ("uvx", "hatch"):
            return  # what it launches is diagnosed as a separate call, or runs in an environment that it builds
        context.installs.setdefault(venv, self.fix)
        exists = (self.checkout.root / venv / "pyvenv.cfg").exists()
        chosen = environments.launched_in(context, call, self.project, venv)
        program = f"{chosen}/bin/{call.program}" if chosen else None
        if not (program and os.path.exists(program)):
            program = locate(context, call)
        if not program and call.argv == ("python",):  # the assumed call
            program = locate(context, call._replace(argv=("python3",)))
        environment = environments.of_program(context, call, program) if program else None
        if not exists and not chosen and self._misses_venv(program, environment):
            is_named = bool(call.launcher or context.analysis.sourced) or environments.named_venv(context, call) == venv
            if self.inline_install.may_make_venv and is_named:
                return
            if is_named or not self.inline_install.is_possible or self.checkout.in_primary(venv):
                dangling = venv if os.path.islink(self.checkout.root / venv) else None
                context.add(blocker("missing-dependency", venv, f"{venv} is missing", self.fix(), aside=dangling))
                if call.certain:
                    return
        if self.inline_install.is_possible and self.imports and not environments.is_python(call.program):
            self._examine_destination(chosen, environment)
        is_in_chosen = bool(chosen and program and program.startswith(chosen))
        is_from_project = self.tool in self.project.mentions or environments.is_python(call.program)
        if self.syncs and is_from_project and not is_in_chosen:
            return  # uv will install it, so the one on PATH is not what runs
        if (exists or chosen) and self._lacks_tool(program, environment, chosen or str(self.checkout.root / venv)):
            return
        if environment:
            self._examine_environment(environment, own=is_in_chosen and call.launcher == "poetry")

    def _examine_destination(self, chosen: str | None, found: Environment | None) -> None:
        """Diagnose the environment of the first `python` on PATH, where the check may install the program."""
        python = self.call._replace(argv=("python3",))
        program = f"{chosen}/bin/python" if chosen else locate(self.context, python)
        environment = environments.of_program(self.context, python, program) if program else None
        if environment and environment != found and (not found or self.checkout.relative(environment.prefix)):
            self._examine_environment(environment, own=False)

    def _unimportable(self, environment: Environment | None) -> str | None:
        applies = self.tool in ("pytest", "py.test") and not (self.syncs or self.inline_install.is_possible)
        if not (applies and environment and self.project.exists) or self.context.check.after:
            return None
        return imports.unimportable(self.context, self.call, self.project, environment.sites)

    def _points_elsewhere(self) -> bool:
        """Report the virtualenv and return True if it is a link to another, a copy, or has lost its interpreter."""
        context, venv = self.context, self.venv
        path = self.checkout.root / venv
        if self.checkout.foreign_owner(venv):
            return context.foreign(venv, venv, "is a link to", self.fix(anew=True), aside=venv)
        if self.syncs and path.is_symlink():  # `uv run` would repoint it while the other checkout uses it
            for other in (each for each in self.checkout.others if (each / venv).resolve() == path.resolve()):
                message = f"{venv} is a link to {path.resolve()}, which {other} uses too"
                context.add(blocker("foreign-code", venv, message, self.fix(anew=True), aside=venv, misleads=True))
                return True
        for part in (f"{path}/pyvenv.cfg", f"{path}/bin", *environments.sites_of(str(path))):
            if self.checkout.foreign_owner(part):
                return context.foreign(venv, part, "has a link to", self.fix(anew=True), aside=venv)
        for script, origin in site_packages.origins(self.checkout, str(path)):
            if self.checkout.foreign_owner(origin):
                how = f"is a copy: its bin/{script} uses"
                return context.foreign(venv, origin, how, self.fix(anew=True), aside=venv)
            if script == self.call.program:
                message = f"{venv} was moved or copied: its bin/{script} uses {origin}"
                kind: Kind = "foreign-code" if os.path.exists(origin) else "missing-program"
                context.add(blocker(kind, venv, message, self.fix(anew=True), aside=venv, misleads=True))
                return True
        if (path / "bin/python").is_symlink() and not (path / "bin/python").exists():
            message = f"The interpreter of {venv}, {os.path.realpath(path / 'bin/python')}, is gone"
            context.add(blocker("missing-program", venv, message, self.fix(anew=True), aside=venv))
            return True
        return False

    def _misses_venv(self, program: str | None, environment: Environment | None) -> bool:
        """Whether the call needs the missing virtualenv, going by the command or by the primary checkout."""
        call, checkout = self.call, self.checkout
        if environments.named_venv(self.context, call) == self.venv:
            return not (checkout.root / self.venv / "bin").is_dir()
        if "/" not in call.argv[0] and self._unimportable(environment):
            return True
        activated = (self.context.env.get("VIRTUAL_ENV"), self.context.env.get("CONDA_PREFIX"))
        if environment and environment.prefix in activated:
            return False
        if "/" not in call.argv[0] and checkout.in_primary(f"{self.venv}/bin/{call.program}"):
            return True
        if call.launcher == "poetry" and environments.poetry_environment(self.context, self.project, checkout.primary):
            return True
        lacks_tool = not program or not self._has_module(environment)
        is_wanted = self.tool in self.project.mentions or (call.certain and self.tool in _TOOLS and self.project.exists)
        needs_venv = call.program == "python" and not program and call.certain and self.project.exists
        return not self.syncs and ((lacks_tool and is_wanted) or needs_venv)

    def _has_module(self, environment: Environment | None) -> bool:
        if not (self.call.module and self.tool in _TOOLS and environment):
            return True
        places = [*environment.sites, f"{self.checkout.root}/{self.call.cwd}"]
        places += [path for site in environment.sites for path in site_packages.scan(self.checkout, site).paths]
        places += self.context.env.get("PYTHONPATH", "").split(os.pathsep)
        return any(os.path.exists(f"{place}/{self.tool}{end}") for place in places for end in ("", ".py"))

    def _lacks_tool(self, program: str | None, environment: Environment | None, prefix: str) -> bool:
        """Report a tool that the virtualenv lacks, and return whether to stop diagnosing this call."""
        call = self.call
        # A test runner from elsewhere on PATH would not see the packages installed here.
        is_outside = environment and os.path.realpath(environment.prefix) != os.path.realpath(prefix)
        is_from_elsewhere = call.argv[0] in _TEST_RUNNERS and is_outside and not environments.sees_system(prefix)
        is_wanted = self.tool in self.project.mentions or (self.tool in _TOOLS and (call.certain or call.launcher))
        if not (is_from_elsewhere or (is_wanted and not program) or not self._has_module(environment)):
            return False
        message = f"{self.tool} is not installed in {self.checkout.relative(prefix) or prefix}"
        advice = f"Add {self.tool} to the project's development dependencies, and install them"
        if not ((self.syncs and self.tool in self.project.mentions) or self.inline_install.is_possible):
            self.context.add(blocker("missing-program", self.tool, message, self.fix(), advice))
        return not (self.syncs or self.inline_install.is_possible)

    def _examine_environment(self, environment: Environment, *, own: bool) -> None:
        context, checkout = self.context, self.checkout
        if checkout.foreign_owner(environment.prefix):
            context.foreign(self.call.argv[0], environment.prefix, "runs in", self._replacement())
            return
        inside = checkout.relative(environment.prefix)
        label = inside or environment.prefix
        if environment.is_virtual:
            context.loads(environment.prefix)
        context.loads(*environment.shared_sites, deep=False)
        if self.imports:
            for site in environment.sites:
                aside = None if site in environment.shared_sites else inside
                self._examine_site(site, environment.prefix, aside)
            pythonpath = context.env.get("PYTHONPATH", "").split(os.pathsep)
            context.depends_on("PYTHONPATH", [joined(self.call.cwd, entry) for entry in pythonpath if entry])
        if self.imports and inside == self.venv:
            examine_extensions(context, self.project, self.venv)
        if (inside == self.venv or own) and not self.syncs and self.project.exists:
            self._examine_requirements(environment, label)
        if (inside == self.venv or own) and self.project.exists and not self.inline_install.syncs(exactly=True):
            self._examine_dropped_packages(environment, label)

    def _replacement(self, aside: str | None = None) -> Fix | None:
        """Return the fix that makes this worktree's virtualenv, or None if the command names another one by path."""
        is_replaced = "/" not in self.call.argv[0] or environments.named_venv(self.context, self.call) == self.venv
        return self.fix(anew=aside == self.venv) if is_replaced else None

    def _examine_site(self, site: str, prefix: str, aside: str | None) -> None:
        context, checkout = self.context, self.checkout
        label = checkout.relative(prefix) or prefix
        if checkout.foreign_owner(site):
            context.foreign(label, site, "keeps its packages in", self._replacement(aside), aside)
            return
        found = site_packages.scan(checkout, site)
        for path, file in found.paths.items():
            if checkout.foreign_owner(path):
                context.foreign(label, path, f"imports, through {file}, from", self._replacement(aside), aside)
            elif checkout.relative(os.path.realpath(path)) is None and not path.startswith(site):
                context.loads_outside(path)
        for name, (_, metadata, origin, is_editable) in found.distributions.items():
            folder = self.project.folder if name == self.project.name else None
            if origin and folder is None:  # a folder in any checkout, relative to that checkout's root
                real = os.path.realpath(origin)
                owner = checkout.foreign_owner(real)
                folder = os.path.relpath(real, owner) if owner else checkout.relative(real)
            if folder is None:
                continue
            if is_editable and origin and checkout.relative(os.path.realpath(origin)) is None:
                message = f"{label} imports {name} from {origin}, which is another copy of this project"
                fix = self._replacement(aside)
                context.add(blocker("foreign-code", label, message, fix, aside=aside, misleads=True))
            elif not is_editable and (differing := site_packages.differences(checkout, site, metadata, folder)):
                # If setuptools' build folder still has a deleted module, the next install would bring it back.
                deleted = (each for each in differing if not os.path.exists(checkout.root / each))
                is_kept = any(os.path.exists(checkout.root / folder / "build/lib" / each) for each in deleted)
                build = joined(folder, "build") if is_kept else None
                if self.inline_install.reinstalls(folder, prefix) and not build:
                    continue
                message = f"The copy of {name} in {label} differs from the source in {format_list(differing)}"
                advice = f"Install the project in {label} as editable, with `-e {folder}`"
                fix = self._replacement()
                context.add(blocker("stale-dependency", label, message, fix, advice, build, misleads=True))

    def _examine_requirements(self, environment: Environment, label: str) -> None:
        checkout, project = self.checkout, self.project
        record = Setups(checkout).records.get(self.venv)
        is_ours = bool(record and record.is_by_setup)

        def compare(reads: Reads) -> list[tuple[str, str]]:
            from checks.ecosystems.python.requirements import unmet

            return unmet(checkout, project.folder, environment, reads, is_ours=is_ours)

        problems = memoised(checkout, ("unmet-requirements", project.folder, environment.sites, is_ours), compare)
        if module := self._unimportable(environment):
            problems = problems or [(module, "")]
        descriptions = [
            f"{name} is {mismatch or 'not installed'}"
            for name, mismatch in problems
            if project.lock or not self.inline_install.satisfies(name, environment.prefix, is_missing=not mismatch)
        ]
        if descriptions and not self.inline_install.syncs():
            source = project.lock or "the project's requirements"
            message = f"{label} does not satisfy {source}: {format_list(descriptions, 3)}"
            self.context.add(blocker("stale-dependency", label, message, self.fix(), inferred=True))
        if project.lock:
            manifests = [joined(folder, "pyproject.toml") for folder in parent_folders(project.folder)]
            self.context.compared_inputs[self.venv] = {project.lock, *manifests}

    def _examine_dropped_packages(self, environment: Environment, label: str) -> None:
        """Report removed packages that are still used. The fix is a new virtualenv: only `uv sync` uninstalls."""
        sites = [site for site in environment.sites if site not in environment.shared_sites]
        programs = sorted({tool_of(call) for call in self.context.invocations})
        if used := imports.dropped_but_used(self.checkout, self.project, sites, programs):
            declared = self.context.registry.dependencies.get(self.venv)
            setup = format_command((declared and declared.setup) or self.fix().setup or "")
            named = {name_of(word.lstrip("'\"")) for word in setup.split()}
            used = [name for name in used if name not in named]  # a new install would have it too
        if used:
            message = f"{label} still has {format_list(used, 3)}, which the project has removed but still uses"
            fix, aside = (self.fix(anew=True), label) if label == self.venv else (None, None)
            self.context.add(
                blocker("stale-dependency", label, message, fix, "poetry sync", aside, misleads=True, inferred=True)
            )

    def _examine_tool_environments(self, folder: str) -> None:
        context, root = self.context, self.checkout.root
        if not context.foreign(folder, folder, "is a link to", Fix(folder), aside=folder):
            for prefix in (f"{root}/{folder}/{name}" for name in list_folder(root / folder)):
                context.loads(*environments.sites_of(prefix))
                for script, origin in site_packages.origins(self.checkout, prefix):
                    context.foreign(folder, origin, f"is a copy: its {script} uses", Fix(folder), aside=folder)

    def _examine_daemon(self) -> None:
        """Report a copied status file. It makes dmypy ask another checkout's daemon, which checks that one's files."""
        argv = [word for each in self.call.argv for word in each.split("=", 1)]
        named = argv[argv.index("--status-file") + 1 :][:1] if "--status-file" in argv else []
        status = joined(self.call.cwd, *named or [".dmypy.json"])
        if pid := re.search(rb'"pid": *(\d+)', read_start(self.checkout.root / status)):
            import psutil

            with contextlib.suppress(psutil.Error):
                folder, inside = psutil.Process(int(pid[1])).cwd(), self.checkout.relative(status)
                fix = Fix(status) if inside else None
                self.context.foreign(status, folder, "names a daemon that runs in", fix, inside)

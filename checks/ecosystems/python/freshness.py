"""Checks that a Python environment has this checkout's code and the packages that the project requires."""

import os

from checks.config.registry import format_command
from checks.ecosystems.python import imports, site_packages
from checks.ecosystems.python.environments import Environment, tool_of
from checks.ecosystems.python.extensions import examine_extensions
from checks.ecosystems.python.project import name_of
from checks.ecosystems.python.use import PythonUse
from checks.files.checkout import joined, parent_folders
from checks.files.memo import Reads, memoised
from checks.findings import blocker
from checks.setups import Setups
from checks.text import format_list


def examine_environment(use: PythonUse, environment: Environment, *, own: bool) -> None:
    context, checkout = use.context, use.checkout
    if checkout.foreign_owner(environment.prefix):
        context.foreign(use.call.argv[0], environment.prefix, "runs in", use.replacement())
        return
    inside = checkout.relative(environment.prefix)
    label = inside or environment.prefix
    if environment.is_virtual:
        context.loads(environment.prefix)
    context.loads(*environment.shared_sites, deep=False)
    if use.imports:
        for site in environment.sites:
            aside = None if site in environment.shared_sites else inside
            _examine_site(use, site, environment.prefix, aside)
        pythonpath = context.env.get("PYTHONPATH", "").split(os.pathsep)
        context.depends_on("PYTHONPATH", [joined(use.call.cwd, entry) for entry in pythonpath if entry])
    if use.imports and inside == use.venv:
        examine_extensions(context, use.project, use.venv)
    if (inside == use.venv or own) and not use.syncs and use.project.exists:
        _examine_requirements(use, environment, label)
    if (inside == use.venv or own) and use.project.exists and not use.inline_install.syncs(exactly=True):
        _examine_dropped_packages(use, environment, label)


def _examine_site(use: PythonUse, site: str, prefix: str, aside: str | None) -> None:
    context, checkout = use.context, use.checkout
    label = checkout.relative(prefix) or prefix
    if checkout.foreign_owner(site):
        context.foreign(label, site, "keeps its packages in", use.replacement(aside), aside)
        return
    found = site_packages.scan(checkout, site)
    for path, file in found.paths.items():
        if checkout.foreign_owner(path):
            context.foreign(label, path, f"imports, through {file}, from", use.replacement(aside), aside)
        elif checkout.relative(os.path.realpath(path)) is None and not path.startswith(site):
            context.loads_outside(path)
    for name, (_, metadata, origin, is_editable) in found.distributions.items():
        folder = use.project.folder if name == use.project.name else None
        if origin and folder is None:  # a folder in any checkout, relative to that checkout's root
            real = os.path.realpath(origin)
            owner = checkout.foreign_owner(real)
            folder = os.path.relpath(real, owner) if owner else checkout.relative(real)
        if folder is None:
            continue
        if is_editable and origin and checkout.relative(os.path.realpath(origin)) is None:
            message = f"{label} imports {name} from {origin}, which is another copy of this project"
            fix = use.replacement(aside)
            context.add(blocker("foreign-code", label, message, fix, aside=aside, misleads=True))
        elif not is_editable and (differing := site_packages.differences(checkout, site, metadata, folder)):
            # If setuptools' build folder still has a deleted module, the next install would bring it back.
            deleted = (each for each in differing if not os.path.exists(checkout.root / each))
            is_kept = any(os.path.exists(checkout.root / folder / "build/lib" / each) for each in deleted)
            build = joined(folder, "build") if is_kept else None
            if use.inline_install.reinstalls(folder, prefix) and not build:
                continue
            message = f"The copy of {name} in {label} differs from the source in {format_list(differing)}"
            advice = f"Install the project in {label} as editable, with `-e {folder}`"
            fix = use.replacement()
            context.add(blocker("stale-dependency", label, message, fix, advice, build, misleads=True))


def _examine_requirements(use: PythonUse, environment: Environment, label: str) -> None:
    checkout, project = use.checkout, use.project
    record = Setups(checkout).records.get(use.venv)
    is_ours = bool(record and record.is_by_setup)

    def compare(reads: Reads) -> list[tuple[str, str]]:
        from checks.ecosystems.python.requirements import unmet

        return unmet(checkout, project.folder, environment, reads, is_ours=is_ours)

    problems = memoised(checkout, ("unmet-requirements", project.folder, environment.sites, is_ours), compare)
    if module := use.unimportable(environment):
        problems = problems or [(module, "")]
    descriptions = [
        f"{name} is {mismatch or 'not installed'}"
        for name, mismatch in problems
        if project.lock or not use.inline_install.satisfies(name, environment.prefix, is_missing=not mismatch)
    ]
    if descriptions and not use.inline_install.syncs():
        source = project.lock or "the project's requirements"
        message = f"{label} does not satisfy {source}: {format_list(descriptions, 3)}"
        use.context.add(blocker("stale-dependency", label, message, use.fix(), inferred=True))
    if project.lock:
        manifests = [joined(folder, "pyproject.toml") for folder in parent_folders(project.folder)]
        use.context.compared_inputs[use.venv] = {project.lock, *manifests}


def _examine_dropped_packages(use: PythonUse, environment: Environment, label: str) -> None:
    """Report removed packages that are still used. The fix is a new virtualenv: only `uv sync` uninstalls."""
    sites = [site for site in environment.sites if site not in environment.shared_sites]
    programs = sorted({tool_of(call) for call in use.context.invocations})
    if used := imports.dropped_but_used(use.checkout, use.project, sites, programs):
        declared = use.context.registry.dependencies.get(use.venv)
        setup = format_command((declared and declared.setup) or use.fix().setup or "")
        named = {name_of(word.lstrip("'\"")) for word in setup.split()}
        used = [name for name in used if name not in named]  # a new install would have it too
    if used:
        message = f"{label} still has {format_list(used, 3)}, which the project has removed but still uses"
        fix, aside = (use.fix(anew=True), label) if label == use.venv else (None, None)
        use.context.add(
            blocker("stale-dependency", label, message, fix, "poetry sync", aside, misleads=True, inferred=True)
        )

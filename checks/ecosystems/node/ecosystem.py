"""The Node ecosystem: diagnoses whether node_modules is present, current and this checkout's."""

import os
import re
from collections.abc import Collection
from functools import partial

from checks.commands.analysis import Invocation
from checks.context import CheckContext
from checks.ecosystems.dropped_packages import dropped
from checks.ecosystems.node.project import Project, folder_of, is_install, packages_in, project_near, surely_installs
from checks.files.checkout import Checkout, joined, parent_folders
from checks.files.memo import Reads, memoised, per_index
from checks.files.package_managers import NODE_MANAGERS
from checks.findings import Fix, blocker
from checks.proposals import Proposal
from checks.text import format_list

_SOURCES = ["*.js", "*.jsx", "*.mjs", "*.cjs", "*.ts", "*.tsx", "*.mts", "*.cts", "*.vue", "*.svelte", "*package.json"]
_NO_LOCKFILE = {"npm": "--no-package-lock", "pnpm": "--no-lockfile", "yarn": "--no-lockfile", "bun": "--no-save"}


def propose_checks(checkout: Checkout, folder: str) -> list[Proposal]:
    from checks.ecosystems.node.proposals import find_proposals

    return find_proposals(checkout, folder)


def install_fix(checkout: Checkout, folder: str, tools: Collection[str] = ()) -> Fix | None:
    project = project_near(checkout, folder)
    if not any(project.wants.values()) and len(project.wants) < 2:
        return None
    manager = project.manager
    frozen = ["ci"] if manager == "npm" else ["install", "--frozen-lockfile"]
    setup = [manager, *frozen] if project.lock else [manager, "install", _NO_LOCKFILE[manager]]
    if project.is_berry:
        setup = ["yarn", "install", *(["--immutable"] if project.lock else [])]
    inputs = [joined(project.folder, "package.json"), *filter(None, [project.lock])]
    return Fix(project.install, setup, project.folder, tuple(f"/{path}" for path in inputs))


def diagnose(context: CheckContext, calls: list[Invocation]) -> None:
    by_project: dict[str, tuple[Project, list[Invocation]]] = {}
    for call in calls:
        project = project_near(context.checkout, folder_of(call))
        by_project.setdefault(project.folder, (project, []))[1].append(call)
    for project, its_calls in by_project.values():
        _examine(context, project, its_calls)


def _examine(context: CheckContext, project: Project, calls: list[Invocation]) -> None:
    checkout, install = context.checkout, project.install
    fix = context.installs[install] = partial(install_fix, checkout, project.folder)
    searched = [*project.wants, *parent_folders(project.folder), *(call.cwd for call in calls)]
    folders = [joined(folder, "node_modules") for folder in dict.fromkeys(searched)]
    present = [folder for folder in folders if os.path.isdir(checkout.root / folder)]
    if any([_points_elsewhere(context, project, folder) for folder in present]):  # noqa: C419  (each must be reported)
        return
    context.loads(*present, *([install] if os.path.isfile(checkout.root / install) else []))
    is_renewed = surely_installs(calls, project.folder, is_locked=bool(project.lock))
    borrowed = _examine_parents(context, project, calls, present, is_renewed=is_renewed)
    if os.path.exists(checkout.root / install):
        _examine_install(context, project, calls, is_renewed=is_renewed)
    elif any(map(is_install, calls)) and not borrowed:
        return  # if that install does not happen, the check can only fail
    elif _is_needed(context, project, calls, present):
        wanted = [name for wants in project.wants.values() for name in wants]
        homes = [parent / "node_modules" for parent in (checkout.root / project.folder).parents]
        if wanted and not borrowed and all(any(os.path.exists(home / name) for home in homes) for name in wanted):
            return  # parent folders have every package, as when packages are hoisted
        dangling = install if os.path.islink(checkout.root / install) else None
        advice = f"Add what the check needs to {joined(project.folder, 'package.json')}, and install it"
        context.add(blocker("missing-dependency", install, f"{install} is missing", fix(), advice, dangling))


def _points_elsewhere(context: CheckContext, project: Project, folder: str) -> bool:
    checkout = context.checkout

    def outward(reads: Reads) -> list[tuple[str, str]]:
        base = checkout.root / folder
        programs = [f".bin/{name}" for name in reads.names(base / ".bin")]
        links = [name for name in (*packages_in(base, reads), *programs, ".pnpm") if os.path.islink(base / name)]
        found = [(name, os.path.realpath(base / name)) for name in links]
        for name in [name for name in programs if name not in links][:1]:  # pnpm's scripts contain the install's path
            found += [(name, path) for path in re.findall(r'NODE_PATH="(/[^:"]+)', reads.text(base / name, 4096))]
        return [(name, target) for name, target in found if not target.startswith(f"{base}/")]

    if not checkout.others:
        return False
    targets = [("", folder)] if os.path.islink(checkout.root / folder) else []
    for name, target in (*targets, *memoised(checkout, ("node-links", folder), outward)):
        if checkout.foreign_owner(target):
            fix = install_fix(checkout, project.folder) or Fix(folder)
            return context.foreign(folder, target, f"has {name} from" if name else "is a link to", fix, aside=folder)
    return False


def _examine_parents(
    context: CheckContext, project: Project, calls: list[Invocation], present: list[str], *, is_renewed: bool
) -> bool:
    """Return whether Node would load another checkout's packages. It searches every folder up to `/`."""
    checkout = context.checkout
    outer = [str(parent / "node_modules") for parent in checkout.root.parents]
    outer += [joined(context.check.cwd, entry) for entry in context.env.get("NODE_PATH", "").split(os.pathsep) if entry]
    for folder in (folder for folder in outer if os.path.isdir(checkout.root / folder)):
        if not checkout.foreign_owner(folder) and not checkout.foreign_owner(os.path.dirname(folder)):
            context.loads(folder)
            continue
        own = {name for each in present for name in packages_in(checkout.root / each, Reads())}
        coming = set(project.members).union(*project.wants.values()) if is_renewed else set()
        lacking = sorted(set(packages_in(folder, Reads())) - own - coming)
        wanted = [name for name in lacking if any(name in wants for wants in project.wants.values())]
        programs = [call.program for call in calls if not _is_own_program(context, call, present)]
        found = [name for name in programs if os.path.exists(f"{folder}/.bin/{name}")]
        found = [name for name in found if not _comes_with(f"{folder}/.bin/{name}", coming)]
        if names := wanted or found or _imported(context, calls, lacking):
            message = (
                f"Node would load {format_list(names, 3)} from {folder}, in another checkout, as this one lacks it"
            )
            advice = "Add it to package.json and install it, or move this worktree out of the other checkout"
            fix = install_fix(checkout, project.folder)
            context.add(blocker("foreign-code", project.install, message, fix, advice, misleads=True))
            return True
    return False


def _comes_with(program: str, packages: set[str]) -> bool:
    """Whether a program belongs to one of `packages`. npm and Yarn link to it; pnpm writes a script with its path."""
    target = os.path.realpath(program) if os.path.islink(program) else Reads().text(program, 4096)
    return any(f"/{name}/" in target for name in packages)


def _is_own_program(context: CheckContext, call: Invocation, present: list[str]) -> bool:
    return any(os.path.exists(context.checkout.root / folder / ".bin" / call.program) for folder in present)


def _imported(context: CheckContext, calls: list[Invocation], names: list[str]) -> list[str]:
    """Return `[name]` for one package in `names` that the code imports, or `[]` if it imports none."""
    checkout = context.checkout

    def expression(some_names: list[str]) -> str:
        choices = "|".join(re.sub(r"[^\w@/-]", ".", name) for name in some_names)
        return rf"""(from|import|require|resolve)[ (]*[\\]?["'`]({choices})[/"'`\\]"""

    def search(_: Reads) -> list[str]:
        file = next(iter(checkout.git.files_matching(expression(names), _SOURCES)), None)
        found = re.search(expression(names), checkout.read_text(file) or "") if file else None
        return [found[2]] if found else []

    if not names:
        return []
    inline = " ".join(word for call in calls for word in call.argv[1:] if "(" in word or " " in word)
    if inline and (found := re.search(expression(names), inline)):
        return [found[2]]
    return per_index(checkout, ("imported", names), search)


def _is_needed(context: CheckContext, project: Project, calls: list[Invocation], present: list[str]) -> bool:
    """Whether the check runs or imports anything from the install, here or in the primary checkout."""
    checkout = context.checkout
    wanted = sorted({name for wants in project.wants.values() for name in wants})
    if wanted and (project.has_runtime_dependencies or checkout.in_primary(project.install)):
        return True
    for call in calls:
        if call.program not in NODE_MANAGERS | {"node", "npx"} and not _is_own_program(context, call, present):
            is_absent = not context.which(call) and (wanted or "node_modules/" in call.argv[0])
            if is_absent or call.program in wanted or checkout.in_primary(f"{project.install}/.bin/{call.program}"):
                return True
    if checkout.in_primary(project.install):
        theirs = packages_in(f"{checkout.primary}/{project.install}", Reads())
        # Leave out the packages that the project has removed. Using one of those is a real failure.
        wanted += sorted({*theirs} - {*_dropped(checkout, project, theirs)} - {*wanted})
    return bool(_imported(context, calls, wanted + sorted(project.members)))


def _dropped(checkout: Checkout, project: Project, names: list[str]) -> list[str]:
    manifests = [*filter(None, [project.lock]), *(joined(folder, "package.json") for folder in project.wants)]
    return dropped(checkout, manifests, names)


def _dropped_but_used(context: CheckContext, project: Project, calls: list[Invocation], extras: list[str]) -> list[str]:
    names, programs = _dropped(context.checkout, project, extras), f"{context.checkout.root}/{project.install}/.bin"
    run = [name for name in names if any(_comes_with(f"{programs}/{call.program}", {name}) for call in calls)]
    return run or _imported(context, calls, names)


def _examine_install(context: CheckContext, project: Project, calls: list[Invocation], *, is_renewed: bool) -> None:
    checkout, install = context.checkout, project.install

    def compare(reads: Reads) -> tuple[list[str], list[str], list[str]]:
        from checks.ecosystems.node import plug_n_play
        from checks.ecosystems.node.freshness import differing_copies, extras, unmet

        if install.endswith(".pnp.cjs"):
            return sorted(set(plug_n_play.unmet(checkout, project, reads))), [], []
        problems, copies = unmet(checkout, project, reads), differing_copies(checkout, project, reads)
        return problems, copies, extras(checkout, project, reads)

    problems, copies, extras = memoised(checkout, ("node-freshness", project), compare)
    if copies:
        message = f"{install} has a copy of this project's code that differs from the source in {format_list(copies)}"
        fix = install_fix(checkout, project.folder)
        context.add(blocker("stale-dependency", install, message, fix, aside=install, misleads=True))
    elif problems and not is_renewed:
        message = f"{install} does not satisfy {project.lock or 'package.json'}: {format_list(problems, 3)}"
        context.add(blocker("stale-dependency", install, message, install_fix(checkout, project.folder), inferred=True))
    elif not is_renewed and (used := _dropped_but_used(context, project, calls, extras)):
        message = f"{install} still has {format_list(used, 3)}, which the project has removed but still uses"
        fix = install_fix(checkout, project.folder) or Fix(install)
        context.add(blocker("stale-dependency", install, message, fix, aside=install, misleads=True, inferred=True))
    if project.lock:
        context.compared_inputs[install] = {project.lock, *(joined(folder, "package.json") for folder in project.wants)}

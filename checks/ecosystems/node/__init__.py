"""Node: npm, pnpm, Yarn and Bun, with their workspaces."""

import os
import re
from collections.abc import Collection
from functools import partial

from checks.checkout import Checkout, joined, upwards
from checks.commands import PACKAGE_MANAGERS, Invocation
from checks.ecosystems.node.project import Project, packages_in, project_near
from checks.exam import Candidate, Exam, Gap, Remedy
from checks.memo import Reads, list_folder, memoised, per_index
from checks.text import some

_SOURCES = ["*.js", "*.jsx", "*.mjs", "*.cjs", "*.ts", "*.tsx", "*.mts", "*.cts", "*.vue", "*.svelte", "*package.json"]
_FROZEN = {
    "npm": ["npm", "ci"],
    "pnpm": ["pnpm", "install", "--frozen-lockfile"],
    "yarn": ["yarn", "install", "--frozen-lockfile"],
    "bun": ["bun", "install", "--frozen-lockfile"],
}
_LEAVING_NO_LOCKFILE = {
    "npm": "--no-package-lock",
    "pnpm": "--no-lockfile",
    "yarn": "--no-lockfile",
    "bun": "--no-save",
}


def detect(checkout: Checkout, folder: str) -> list[Candidate]:
    from checks.ecosystems.node.starter import candidates

    return candidates(checkout, folder, project_near(checkout, folder))


def provision(checkout: Checkout, folder: str, tools: Collection[str] = ()) -> Remedy | None:
    project = project_near(checkout, folder)
    if not any(project.wants.values()) and len(project.wants) < 2:
        return None
    manager = project.manager
    setup = _FROZEN[manager] if project.lock else [manager, "install", _LEAVING_NO_LOCKFILE[manager]]
    if project.is_berry:
        setup = ["yarn", "install", *(["--immutable"] if project.lock else [])]
    inputs = [joined(project.folder, "package.json"), *filter(None, [project.lock])]
    return Remedy(project.install, setup, project.folder, tuple(f"/{path}" for path in inputs))


def probe(exam: Exam, calls: list[Invocation]) -> None:
    verbs = (call.operands[:1] for call in calls if call.program in PACKAGE_MANAGERS)
    installs_itself = any(verb in (["ci"], ["install"], ["i"]) for verb in verbs)
    by_project: dict[str, tuple[Project, list[Invocation]]] = {}
    for call in calls:
        named = (value for name, value in call.options.items() if name in ("--prefix", "--dir", "--cwd", "-C"))
        folder = joined(call.cwd, next(named, ".")) if call.program in PACKAGE_MANAGERS else call.cwd
        project = project_near(exam.checkout, folder)
        by_project.setdefault(project.folder, (project, []))[1].append(call)
    for project, its_calls in by_project.values():
        before = len(exam.gaps)
        _examine(exam, project, its_calls)
        if installs_itself:
            exam.gaps[before:] = [gap for gap in exam.gaps[before:] if gap.aside]


def _examine(exam: Exam, project: Project, calls: list[Invocation]) -> None:
    checkout, install = exam.checkout, project.install
    remedy = exam.installs[install] = partial(provision, checkout, project.folder)
    searched = [*project.wants, *upwards(project.folder), *(call.cwd for call in calls)]
    folders = [joined(folder, "node_modules") for folder in dict.fromkeys(searched)]
    present = [folder for folder in folders if os.path.isdir(checkout.root / folder)]
    if any([_leads_elsewhere(exam, project, folder) for folder in present]):  # noqa: C419  (each must be reported)
        return
    exam.loads(*present, *([install] if os.path.isfile(checkout.root / install) else []))
    borrowed = _examine_parents(exam, project, calls, present)
    if os.path.exists(checkout.root / install):
        _examine_install(exam, project)
    elif _is_needed(exam, project, calls, present) and (borrowed or not _is_provided(exam, project)):
        dangling = install if os.path.islink(checkout.root / install) else None
        advice = f"Add what the check needs to {joined(project.folder, 'package.json')}, and install it"
        exam.add(Gap("missing-dependency", install, f"{install} is missing", remedy(), advice, dangling))


def _leads_elsewhere(exam: Exam, project: Project, folder: str) -> bool:
    checkout = exam.checkout

    def outward(reads: Reads) -> list[tuple[str, str]]:
        base = checkout.root / folder
        programs = [f".bin/{name}" for name in reads.names(base / ".bin")]
        links = [name for name in (*packages_in(base, reads), *programs, ".pnpm") if os.path.islink(base / name)]
        found = [(name, os.path.realpath(base / name)) for name in links]
        for name in [name for name in programs if name not in links][:1]:  # pnpm writes scripts that name their home
            found += [(name, path) for path in re.findall(r'NODE_PATH="(/[^:"]+)', reads.text(base / name, 4096))]
        return [(name, target) for name, target in found if not target.startswith(f"{base}/")]

    if not checkout.others:
        return False
    targets = [("", folder)] if os.path.islink(checkout.root / folder) else []
    for name, target in (*targets, *memoised(checkout, ("node-links", folder), outward)):
        if checkout.foreign_owner(target):
            remedy = provision(checkout, project.folder) or Remedy(folder)
            return exam.foreign(folder, target, f"has {name} from" if name else "is a link to", remedy, aside=folder)
    return False


def _examine_parents(exam: Exam, project: Project, calls: list[Invocation], present: list[str]) -> bool:
    """Node looks in every folder up to `/`. Returns whether that would find another checkout's packages."""
    checkout = exam.checkout
    outer = [str(parent / "node_modules") for parent in checkout.root.parents]
    outer += [joined(exam.check.cwd, entry) for entry in exam.env.get("NODE_PATH", "").split(os.pathsep) if entry]
    for folder in (folder for folder in outer if os.path.isdir(checkout.root / folder)):
        if not checkout.foreign_owner(folder) and not checkout.foreign_owner(os.path.dirname(folder)):
            exam.loads(folder)
            continue
        own = {name for each in present for name in packages_in(checkout.root / each, Reads())}
        lacking = sorted(set(packages_in(folder, Reads())) - own)
        wanted = [name for name in lacking if any(name in wants for wants in project.wants.values())]
        programs = [call.program for call in calls if not _is_own_program(exam, call, present)]
        found = [name for name in programs if os.path.exists(f"{folder}/.bin/{name}")]
        if names := wanted or found or _imported(exam, calls, lacking):
            message = f"Node would take {some(names, 3)} from {folder}, in another checkout, since this one lacks it"
            advice = "Add it to package.json and install it, or move this worktree out of the other checkout"
            remedy = provision(checkout, project.folder)
            exam.add(Gap("foreign-code", project.install, message, remedy, advice, misleads=True))
            return True
    return False


def _is_own_program(exam: Exam, call: Invocation, present: list[str]) -> bool:
    return any(os.path.exists(exam.checkout.root / folder / ".bin" / call.program) for folder in present)


def _imported(exam: Exam, calls: list[Invocation], names: list[str]) -> list[str]:
    """One of these packages that the code seems to load, if any does."""
    checkout = exam.checkout

    def expression(some_names: list[str]) -> str:
        choices = "|".join(re.sub(r"[^\w@/-]", ".", name) for name in some_names)
        return rf"""(from|import|require|resolve)[ (]*[\\]?["'`]({choices})[/"'`\\]"""

    def search() -> list[str]:
        file = checkout.git.file_matching(expression(names), _SOURCES)
        found = re.search(expression(names), checkout.read_text(file) or "") if file else None
        return [found[2]] if found else []

    if not names:
        return []
    inline = " ".join(word for call in calls for word in call.argv[1:] if "(" in word or " " in word)
    if inline and (found := re.search(expression(names), inline)):
        return [found[2]]
    return per_index(checkout, ("imported", names), search)


def _is_needed(exam: Exam, project: Project, calls: list[Invocation], present: list[str]) -> bool:
    """Whether a program or an import of the check's resolves through the install, here or in the primary checkout."""
    checkout = exam.checkout
    wanted = sorted({name for wants in project.wants.values() for name in wants})
    if wanted and (project.has_runtime_dependencies or checkout.in_primary(project.install)):
        return True
    for call in calls:
        if call.program not in PACKAGE_MANAGERS | {"node", "npx"} and not _is_own_program(exam, call, present):
            is_absent = not exam.probe.which(call) and (wanted or "node_modules/" in call.argv[0])
            if is_absent or call.program in wanted or checkout.in_primary(f"{project.install}/.bin/{call.program}"):
                return True
    if checkout.in_primary(project.install):
        wanted += packages_in(f"{checkout.primary}/{project.install}", Reads())
    return bool(_imported(exam, calls, wanted + sorted(project.members)))


def _is_provided(exam: Exam, project: Project) -> bool:
    """Whether folders further up have all that the project wants, as when a package is hoisted."""
    parents = (exam.checkout.root / project.folder).parents
    wanted = [name for wants in project.wants.values() for name in wants]
    homes = [parent / "node_modules" for parent in parents if list_folder(parent / "node_modules")]
    return bool(wanted) and all(any((home / name).exists() for home in homes) for name in wanted)


def _examine_install(exam: Exam, project: Project) -> None:
    checkout, install = exam.checkout, project.install
    if not install.endswith("node_modules"):
        return  # with Plug'n'Play, Yarn itself refuses to run on a stale install

    def judge(reads: Reads) -> tuple[list[str], list[str]]:
        from checks.ecosystems.node.freshness import differing_copies, unmet

        return unmet(checkout, project, reads), differing_copies(checkout, project, reads)

    problems, copies = memoised(checkout, ("node-install", project), judge)
    if copies:
        message = f"{install} holds a copy of this project's code, which differs from the source in {some(copies)}"
        remedy = provision(checkout, project.folder)
        exam.add(Gap("stale-dependency", install, message, remedy, aside=install, misleads=True))
    elif problems:
        message = f"{install} does not satisfy {project.lock or 'package.json'}: {some(problems, 3)}"
        exam.add(Gap("stale-dependency", install, message, provision(checkout, project.folder), inferred=True))
    if project.lock:
        exam.vouched[install] = {project.lock, *(joined(folder, "package.json") for folder in project.wants)}

"""`doctor --fix`: applies the diagnosis's remedies to one worktree, and leaves it with nothing uncommitted."""

import contextlib
import os
import posixpath
import shutil
from collections.abc import Iterator

from checks.cache import digest
from checks.config.registry import Registry, format_command
from checks.context import Fix, Gap
from checks.doctor.dependencies import is_installed_by
from checks.doctor.diagnosis import Diagnosis, diagnose
from checks.files.checkout import Checkout, is_within
from checks.files.kinds import is_cache, is_generated
from checks.files.memo import Reads
from checks.install.provisioning import apply_fix, move_aside, place_aside, shared_installs
from checks.locks import locked
from checks.setups import Record, Setups, content_of, input_contents, left_at
from gate.git.command import Git
from gate.git.listings import pattern_for
from gate.ledger.store import new_id
from gate.workspace import Workspace

_STAGES = ("checkout", "copy", "install", "declared")
_UNTRACKED = ("--others", "--exclude-standard", "--directory", "--no-empty-directory")
_LOCKFILES = frozenset(
    """uv.lock poetry.lock pdm.lock package-lock.json pnpm-lock.yaml yarn.lock bun.lock composer.lock
    Gemfile.lock""".split()  # noqa: SIM905
)
_BY_PRODUCTS = ("build", ".eggs", ".bundle", ".yarn", ".pnp.cjs", ".pnp.loader.mjs", ".pdm-python", ".pdm-build")


class Provisioner:
    def __init__(self, workspace: Workspace, registry: Registry) -> None:
        self._workspace, self._registry = workspace, registry
        self._root, self._progress = workspace.repo.root, workspace.progress
        self._tried: set[tuple[str, bool]] = set()
        self.actions: list[str] = []
        """What was done, for people."""

    def run(self) -> Diagnosis:
        """Returns the diagnosis afterwards. Each remedy is tried once; one may close or uncover other gaps."""
        with self._lock(f"setup-{digest(str(self._root))[:4]}", "setup") as lock:
            while True:
                checkout = self._workspace.checkout()
                diagnosis = self._diagnose(checkout)
                due = [gap for gap in diagnosis.gaps if gap.remedy and _identity(gap.remedy) not in self._tried]
                if not due:
                    break
                remedy = min((gap.remedy for gap in due if gap.remedy), key=self._rank)
                self._tried.add(_identity(remedy))
                wrong = [gap.aside for gap in due if gap.aside and gap.remedy and gap.remedy.path == remedy.path]
                for path in dict.fromkeys([*wrong, *shared_installs(checkout, remedy)]):
                    if place := move_aside(checkout, path):
                        self.actions.append(f"moved {path} to {place}")
                self._apply(checkout, remedy, lock)
            if not self._tried:
                return diagnosis
            self._note_survivors(checkout, diagnosis.gaps)
            return self._diagnose(checkout)

    def _diagnose(self, checkout: Checkout) -> Diagnosis:
        return diagnose(checkout, self._registry, self._registry.checks.values(), os.environ)

    def _rank(self, remedy: Fix) -> tuple[int, int]:
        """Installs come before the other declared setups, which may use them; those run in the registry's order."""
        stage = "copy" if not remedy.setup else "install" if is_installed_by(f"{remedy.path}/") else remedy.stage
        declared = list(self._registry.dependencies)
        return _STAGES.index(stage), declared.index(remedy.path) if remedy.path in declared else -1

    def _lock(self, name: str, step: str) -> contextlib.AbstractContextManager[int]:
        return locked(self._workspace.locks / name, lambda: self._progress.waiting(step, "another doctor --fix"))

    def _apply(self, checkout: Checkout, remedy: Fix, lock: int) -> None:
        path, setups = remedy.path, Setups(checkout)
        copies = remedy.copy and checkout.in_primary(path) and not os.path.lexists(self._root / path)
        if not (copies or remedy.setup):
            setups.save(path, Record("done", {}))
            return
        doing = format_command(remedy.setup) if remedy.setup and not copies else f"copy from {checkout.primary}"
        earlier = setups.records[path].products if path in setups.records else ()
        setups.save(path, Record("unfinished", {}, products=earlier))
        with contextlib.ExitStack() as stack:
            if remedy.stage == "checkout":  # two of these at once would meet on the lock of .git/config
                stack.enter_context(self._workspace.lock_common_dir(path))
            self._progress.step(path, "running", doing)
            stack.enter_context(self._leaving_nothing_uncommitted(checkout, remedy))
            log = self._workspace.new_log(new_id("setup"))
            complaint = apply_fix(checkout, self._registry, remedy, log, self._progress.checkpoint, lock)
        appeared = {*self._workspace.checkout().ignored} - {*checkout.ignored}
        products = [each for each in appeared if not (is_within(path, each) or is_cache(each))]
        record = Record(
            status="failed" if complaint else "done",
            inputs={} if copies else input_contents(checkout, remedy.inputs),
            content="" if remedy.stage == "checkout" else content_of(checkout, path),
            complaint=complaint,
            products=tuple(sorted(each for each in {*earlier, *products} if os.path.lexists(self._root / each))),
            is_by_setup=not copies and remedy.stage != "checkout",
            left_at=left_at(checkout, path) if complaint else 0,
        )
        setups.save(path, record)
        self._progress.step(path, "failed" if complaint else "done")
        self.actions += [] if complaint else [f"{path}: {doing}"]

    def _note_survivors(self, checkout: Checkout, gaps: list[Gap]) -> None:
        setups = Setups(checkout)
        for gap in gaps:
            if gap.remedy and (record := setups.records.get(gap.remedy.path)):
                setups.save(gap.remedy.path, record._replace(survivors=(*record.survivors, setups.gap_id(gap))))

    @contextlib.contextmanager
    def _leaving_nothing_uncommitted(self, checkout: Checkout, remedy: Fix) -> Iterator[None]:
        """Only what is known to be a setup's is touched: an agent may be writing new files meanwhile."""
        untracked, modified = self._listed(*_UNTRACKED), self._listed("--modified")
        try:
            yield
        finally:
            for path in sorted(self._listed(*_UNTRACKED) - untracked):
                if is_within(remedy.path, path) or is_within(path, remedy.path):
                    self._hide(remedy.path if is_within(remedy.path, path) else path)
                elif posixpath.basename(path) in _LOCKFILES:
                    # Hidden, it could never be committed; left, it would count as the agent's work.
                    self.actions.append(f"moved the new {path} to {move_aside(checkout, path)}")
                elif path in self._registry.dependencies or self._is_by_product(path):
                    self._hide(path)
            for path in sorted(self._listed("--modified") - modified):
                is_metadata = any(map(is_cache, path.split("/"))) or path.endswith("_version.py")
                if (is_metadata or posixpath.basename(path) in _LOCKFILES) and (self._root / path).is_file():
                    kept = shutil.copy2(self._root / path, place_aside(checkout, path))
                    Git(self._root, "checkout-index", "--force", "--", path).wait()
                    self.actions.append(f"put back {path}, which the setup rewrote; that version is at {kept}")

    def _is_by_product(self, path: str) -> bool:
        is_known = is_cache(path) or is_installed_by(f"{path}/") or posixpath.basename(path) in _BY_PRODUCTS
        return is_known or is_generated(self._root, path, Reads())

    def _listed(self, *options: str) -> set[str]:
        return {entry.rstrip("/") for entry in Git(self._root, "ls-files", "-z", *options).fields()}

    def _hide(self, path: str) -> None:
        """A folder can ignore itself. A file takes a line in the exclude file, which all worktrees share."""
        target = self._root / path
        if target.is_dir() and not target.is_symlink():
            file, line = target / ".gitignore", "*"
        elif os.path.lexists(target):
            file, line = self._workspace.repo.common_dir / "info/exclude", pattern_for(path)
            self.actions.append(f"added {line} to {file}")
        else:
            return
        file.parent.mkdir(exist_ok=True)
        with file.open("ab") as rules:
            rules.write(os.fsencode(f"\n# Made by foremerge doctor --fix\n{line}\n"))


def _identity(remedy: Fix) -> tuple[str, bool]:
    return remedy.path, bool(remedy.setup)

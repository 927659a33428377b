"""`doctor --fix`: applies the diagnosis's fixes to one worktree, without leaving uncommitted changes."""

import contextlib
import os
import posixpath
import shutil
from collections.abc import Iterator

from checks.cache import digest
from checks.config.registry import Registry, format_command
from checks.doctor.dependencies import is_installed_by
from checks.doctor.diagnosis import Diagnosis, diagnose
from checks.files.checkout import Checkout, is_within
from checks.files.kinds import is_cache, is_generated
from checks.files.memo import Reads
from checks.files.package_managers import LOCKFILES
from checks.findings import Finding, Fix
from checks.install.provisioning import SETUP_TIMEOUT_SECONDS, apply_fix, aside_path, move_aside, shared_installs
from checks.locks import locked
from checks.setups import Record, Setups, content_of, input_contents, left_at
from gate.git.checkouts import restore_files
from gate.git.excludes import exclude_everywhere
from gate.git.listings import list_files, pattern_for
from gate.ledger.store import new_id
from gate.workspace import Workspace

_STAGES = ("checkout", "copy", "install", "declared")
_UNTRACKED = ("--others", "--exclude-standard", "--directory", "--no-empty-directory")
_BY_PRODUCTS = ("build", ".eggs", ".bundle", ".yarn", ".pnp.cjs", ".pnp.loader.mjs", ".pdm-python", ".pdm-build")


class Provisioner:
    def __init__(self, workspace: Workspace, registry: Registry) -> None:
        self._workspace = workspace
        self._registry = registry
        self._root = workspace.repo.root
        self._progress = workspace.progress
        self._tried: set[tuple[str, bool]] = set()
        self.actions: list[str] = []

    def run(self) -> Diagnosis:
        """Apply each fix once, and return the final diagnosis. One fix may resolve or reveal other findings."""
        lock_file = self._workspace.locks / f"setup-{digest(str(self._root))[:4]}"
        holder, limit = "another doctor --fix", 2 * SETUP_TIMEOUT_SECONDS
        with locked(lock_file, lambda: self._progress.waiting("setup", holder), holder=holder, seconds=limit) as lock:
            while True:
                checkout = self._workspace.checkout()
                diagnosis = self._diagnose(checkout)
                due = [each for each in diagnosis.findings if each.auto_fix and self._is_untried(each.auto_fix)]
                if not due:
                    break
                fix = min((finding.auto_fix for finding in due if finding.auto_fix), key=self._rank)
                self._tried.add((fix.path, bool(fix.setup)))
                wrong = [finding.aside for finding in due if finding.aside and finding.fixed_path == fix.path]
                for path in dict.fromkeys([*wrong, *shared_installs(checkout, fix)]):
                    if place := move_aside(checkout, path):
                        self.actions.append(f"moved {path} to {place}")
                self._apply(checkout, fix, lock)
            if not self._tried:
                return diagnosis
            self._note_survivors(checkout, diagnosis.findings)
            return self._diagnose(checkout)

    def _diagnose(self, checkout: Checkout) -> Diagnosis:
        return diagnose(checkout, self._registry, self._registry.checks.values(), os.environ)

    def _rank(self, fix: Fix) -> tuple[int, int]:
        """Return the sort key. Installs precede the other declared setups, which may use them and run in file order."""
        stage: str = fix.stage
        if not fix.setup:
            stage = "copy"
        elif is_installed_by(f"{fix.path}/"):
            stage = "install"
        declared = list(self._registry.dependencies)
        return _STAGES.index(stage), declared.index(fix.path) if fix.path in declared else -1

    def _is_untried(self, fix: Fix) -> bool:
        return (fix.path, bool(fix.setup)) not in self._tried

    def _apply(self, checkout: Checkout, fix: Fix, lock: int) -> None:
        path, setups = fix.path, Setups(checkout)
        copies = fix.copy and checkout.in_primary(path) and not os.path.lexists(self._root / path)
        if not (copies or fix.setup):
            setups.save(path, Record("done", {}))
            return
        doing = format_command(fix.setup) if fix.setup and not copies else f"copy from {checkout.primary}"
        earlier = setups.records[path].products if path in setups.records else ()
        setups.save(path, Record("unfinished", {}, products=earlier))
        with contextlib.ExitStack() as stack:
            if fix.stage == "checkout":  # two at once would compete for the lock on .git/config
                stack.enter_context(self._workspace.lock_common_dir(path))
            self._progress.step(path, "running", doing)
            stack.enter_context(self._leaving_nothing_uncommitted(checkout, fix))
            log = self._workspace.new_log(new_id("setup"))
            error = apply_fix(checkout, self._registry, fix, log, self._progress.checkpoint, lock)
        appeared = {*self._workspace.checkout().ignored} - {*checkout.ignored}
        products = [each for each in appeared if not (is_within(path, each) or is_cache(each))]
        record = Record(
            status="failed" if error else "done",
            inputs={} if copies else input_contents(checkout, fix.inputs),
            content="" if fix.stage == "checkout" else content_of(checkout, path),
            error=error,
            products=tuple(sorted(each for each in {*earlier, *products} if os.path.lexists(self._root / each))),
            is_by_setup=not copies and fix.stage != "checkout",
            left_at=left_at(checkout, path) if error else 0,
        )
        setups.save(path, record)
        self._progress.step(path, "failed" if error else "done")
        if not error:
            self.actions.append(f"{path}: {doing}")

    def _note_survivors(self, checkout: Checkout, findings: list[Finding]) -> None:
        setups = Setups(checkout)
        for finding in findings:
            if finding.auto_fix and (record := setups.records.get(finding.auto_fix.path)):
                survivors = (*record.survivors, setups.finding_id(finding))
                setups.save(finding.auto_fix.path, record._replace(survivors=survivors))

    @contextlib.contextmanager
    def _leaving_nothing_uncommitted(self, checkout: Checkout, fix: Fix) -> Iterator[None]:
        """Ignore or undo what a setup writes. Other files are left alone, since an agent may be working meanwhile."""
        untracked, modified = self._listed(*_UNTRACKED), self._listed("--modified")
        try:
            yield
        finally:
            for path in sorted(self._listed(*_UNTRACKED) - untracked):
                if is_within(fix.path, path) or is_within(path, fix.path):
                    self._hide(fix.path if is_within(fix.path, path) else path)
                elif posixpath.basename(path) in LOCKFILES:
                    # If ignored, it could never be committed. If left, it would count as the agent's work.
                    self.actions.append(f"moved the new {path} to {move_aside(checkout, path)}")
                elif path in self._registry.dependencies or self._is_by_product(path):
                    self._hide(path)
            for path in sorted(self._listed("--modified") - modified):
                is_metadata = any(map(is_cache, path.split("/"))) or path.endswith("_version.py")
                if (is_metadata or posixpath.basename(path) in LOCKFILES) and (self._root / path).is_file():
                    kept = shutil.copy2(self._root / path, aside_path(checkout, path))
                    restore_files(self._workspace.repo, [path])
                    self.actions.append(f"put back {path}, which the setup rewrote; that version is at {kept}")

    def _is_by_product(self, path: str) -> bool:
        is_known = is_cache(path) or is_installed_by(f"{path}/") or posixpath.basename(path) in _BY_PRODUCTS
        return is_known or is_generated(self._root, path, Reads())

    def _listed(self, *options: str) -> set[str]:
        return {entry.rstrip("/") for entry in list_files(self._workspace.repo, *options)}

    def _hide(self, path: str) -> None:
        """Make Git ignore a path. A folder gets its own .gitignore; a file goes in the shared info/exclude."""
        target = self._root / path
        if target.is_dir() and not target.is_symlink():
            with (target / ".gitignore").open("a") as rules:
                rules.write("\n# Made by foremerge doctor --fix\n*\n")
        elif os.path.lexists(target):
            repo = self._workspace.repo
            exclude_everywhere(repo, [path])
            self.actions.append(f"added {pattern_for(path)} to {repo.common_dir / 'info/exclude'}")

"""`doctor --fix`: applies the diagnosis's fixes to one worktree, without leaving uncommitted changes."""

import contextlib
import os
import time
from collections.abc import Collection

from checks.cache import digest
from checks.config.registry import WORKTREE_SETUP, Registry, format_command
from checks.doctor.dependencies import is_installed_by
from checks.doctor.diagnosis import Diagnosis, diagnose
from checks.files.checkout import Checkout, is_within, parent_folders
from checks.files.kinds import is_cache
from checks.files.memo import read_start
from checks.files.sources import record_sources
from checks.findings import Finding, Fix
from checks.install.generation import sources_of
from checks.install.products import SetupRun, SetupTime, files_in, record_files, record_time, recorded_files, stamps_in
from checks.install.provisioning import SETUP_TIMEOUT_SECONDS, Applied, apply_fix, move_aside, shared_installs
from checks.locks import locked
from checks.resources.variables import allocator_of
from checks.setups import Record, Setups, content_of, input_contents, left_at
from checks.tracing.cache_files import record_cache_files, unchanged_cache_files
from gate.doctor.by_products import IGNORE_EVERYTHING, ByProducts
from gate.doctor.resources import tear_down
from gate.doctor.trust import carry_trust
from gate.ledger.store import new_id
from gate.workspace import Workspace

_STAGES = ("checkout", "copy", "install", "declared")


class Provisioner:
    def __init__(
        self, workspace: Workspace, registry: Registry, *, is_private: bool = False, is_unattended: bool = False
    ) -> None:
        """`is_private`: nobody else ever writes in this checkout. `is_unattended`: nobody has started work in it."""
        self._is_private = is_private
        self._is_unattended = is_unattended
        self._workspace = workspace
        self._registry = registry
        self._root = workspace.repo.root
        self._progress = workspace.progress
        self._tried: set[tuple[str, bool]] = set()
        self.actions: list[str] = []

    @property
    def has_tried_a_fix(self) -> bool:
        return bool(self._tried)

    def run(self, checkout: Checkout | None = None) -> Diagnosis:
        """Apply each fix once, and return the final diagnosis. One fix may resolve or reveal other findings."""
        lock_file = self._workspace.locks / f"setup-{digest(str(self._root))[:4]}"
        holder, limit = "another doctor --fix", 2 * SETUP_TIMEOUT_SECONDS
        with locked(lock_file, lambda: self._progress.waiting("setup", holder), holder=holder, seconds=limit) as lock:
            checkout = checkout or self._workspace.checkout()
            diagnosis = self._diagnose(checkout)
            if trusted := carry_trust(self._workspace.repo, self._root, diagnosis):
                self.actions += trusted
                diagnosis = self._diagnose(checkout)
            while True:
                due = [each for each in diagnosis.findings if each.auto_fix and self._is_untried(each.auto_fix)]
                if not due:
                    break
                fix = min((finding.auto_fix for finding in due if finding.auto_fix), key=self._rank)
                self._tried.add((fix.path, bool(fix.setup)))
                wrong = [finding.aside for finding in due if finding.aside and finding.fixed_path == fix.path]
                for path in dict.fromkeys([*wrong, *shared_installs(checkout, fix)]):
                    if place := move_aside(checkout, path):
                        self.actions.append(f"moved {path} to {place}")
                if fix.path == WORKTREE_SETUP:
                    self._set_up_resources(checkout, fix, lock)
                else:
                    self._apply(checkout, fix, lock)
                checkout = self._workspace.checkout()
                diagnosis = self._diagnose(checkout)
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

    def _set_up_resources(self, checkout: Checkout, fix: Fix, lock: int) -> None:
        """Run the `[worktree]` setup. An earlier run is torn down first, unless somebody may have used what it made."""
        allocator = allocator_of(checkout)
        earlier = allocator.allocate()
        is_in_use = earlier.was_ready and not self._is_private
        error = tear_down(self._workspace, checkout, self._registry) if earlier.setup and not is_in_use else ""
        setups = Setups(checkout)
        record = setups.records.get(fix.path, Record("unfinished", {}))
        if error and earlier.was_ready:  # after a failed setup, there may have been nothing to undo
            setups.save(fix.path, record._replace(status="failed", error=f"its teardown {error}"))
            return
        setups.save(fix.path, record._replace(status="unfinished"))
        allocator.record_setup(fix.setup, was_ready=is_in_use)
        self._apply(checkout, fix, lock)
        if Setups(checkout).records[fix.path].status == "done":
            allocator.record_setup(fix.setup, was_ready=True)

    def _apply(self, checkout: Checkout, fix: Fix, lock: int) -> None:
        path, setups = fix.path, Setups(checkout)
        copies = fix.copy and checkout.in_primary(path) and not os.path.lexists(self._root / path)
        if not (copies or fix.setup):
            setups.save(path, Record("done", {}))
            return
        doing = format_command(fix.setup) if fix.setup and not copies else f"copy from {checkout.primary}"
        earlier = setups.records[path].products if path in setups.records else ()
        setups.save(path, Record("unfinished", {}, products=earlier))
        before = stamps_in(checkout, path, *checkout.ignored)
        still_ours = {file: it for file, it in recorded_files(checkout).get(path, {}).items() if before.get(file) == it}
        cache_files = unchanged_cache_files(checkout)
        start = time.time_ns()
        error, run = self._run_fix(checkout, fix, doing, lock, still_ours)
        if not self._is_private:
            record_time(checkout, SetupTime(start, time.time_ns(), is_traced=bool(run.trace)))
        record_cache_files(checkout, run.used, cache_files)
        after = self._workspace.checkout()
        stamps = stamps_in(after, path, *after.ignored)
        changed = [file for file, it in stamps.items() if before.get(file) != it and file not in after.tracked]
        written = set() if copies else {file for file in changed if run.wrote(file) or self._is_ignore_file(file)}
        written |= {file for file, it in still_ours.items() if stamps.get(file) == it}
        record_files(checkout, path, {file: stamps[file] for file in written})
        products = _products(checkout, after, path, written)
        record = Record(
            status="failed" if error else "done",
            inputs={} if copies else input_contents(checkout, fix.inputs),
            content="" if fix.stage == "checkout" else content_of(checkout, path),
            error=error,
            products=tuple(sorted(each for each in {*earlier, *products} if os.path.lexists(self._root / each))),
            is_by_setup=not copies and fix.stage != "checkout",
            left_at=left_at(checkout, path) if error else 0,
        )
        if record.is_by_setup and not error:
            tree = self._workspace.repo.head().tree if self._is_private else ""
            record_sources(checkout, path, sources_of(after, fix, run, record.products, tree))
        setups.save(path, record)
        self._progress.step(path, "failed" if error else "done")
        if not error:
            self.actions.append(f"{path}: {doing}")

    def _run_fix(
        self, checkout: Checkout, fix: Fix, doing: str, lock: int, earlier_files: Collection[str]
    ) -> tuple[str, SetupRun]:
        """Return the error, if any, and what the setup did."""
        workspace = self._workspace
        expected = [*earlier_files, fix.path] if self._is_unattended else [*earlier_files]
        with contextlib.ExitStack() as stack:
            if fix.stage == "checkout":  # two at once would compete for the lock on .git/config
                stack.enter_context(workspace.lock_common_dir(fix.path))
            self._progress.step(fix.path, "running", doing)
            by_products, applied = ByProducts(workspace.repo, checkout, self._registry, fix), Applied()
            try:
                log, trace = workspace.new_log(new_id("setup")), workspace.settings.trace and fix.stage != "checkout"
                applied = apply_fix(checkout, self._registry, fix, log, self._progress.checkpoint, lock, trace=trace)
            finally:
                run = SetupRun(
                    checkout, applied.trace, workspace.repo.common_dir, ["."] if self._is_private else expected
                )
                by_products.tidy(run)
                self.actions += by_products.actions
        return applied.error, run

    def _is_ignore_file(self, file: str) -> bool:
        return file.endswith("/.gitignore") and read_start(self._root / file).endswith(IGNORE_EVERYTHING.encode())

    def _note_survivors(self, checkout: Checkout, findings: list[Finding]) -> None:
        setups = Setups(checkout)
        for finding in findings:
            if finding.auto_fix and (record := setups.records.get(finding.auto_fix.path)):
                survivors = (*record.survivors, setups.finding_id(finding))
                setups.save(finding.auto_fix.path, record._replace(survivors=survivors))


def _products(before: Checkout, after: Checkout, path: str, written: set[str]) -> list[str]:
    """Return what the setup of `path` made elsewhere: each new ignored entry that is all its own, and other files."""
    appeared = [each for each in {*after.ignored} - {*before.ignored} if not (is_within(path, each) or is_cache(each))]
    whole = [entry for entry in appeared if written.issuperset(files_in(after, entry.rstrip("/")))]
    covered = {path, *(entry.rstrip("/") for entry in whole)}
    return [*whole, *(file for file in written if covered.isdisjoint(parent_folders(file)))]

"""Observes the runs in one checkout: what each check used and wrote, and whether its result is in doubt.

A result is in doubt if it may rest on a file that the commit does not provide. The clean checkout then decides.
"""

import os
import time
from pathlib import Path
from typing import NamedTuple

import checks.results
from checks.config.registry import Check, Registry
from checks.context import CheckContext
from checks.files.checkout import parent_folders
from checks.files.fingerprint import CLOCK_TICK_NS
from checks.files.outputs import Outputs, Producer
from checks.run.trace import FRESH, METADATA, WRITE, Connection, Trace, tracing_available
from checks.tracing.accesses import Accesses, locate
from checks.tracing.cache_files import record_cache_files, unchanged_cache_files
from checks.tracing.ignored import IgnoredFiles
from checks.tracing.outside import describe
from checks.tracing.records import Doubt, Usage
from checks.tracing.usage import UsageReader
from gate.git.snapshots.snapshot import SnapshotChanges
from gate.git.trees import changes_between
from gate.verify.worktree_state import WorktreeState
from gate.workspace import Workspace

_MAX_OUTPUT_NAMES = 50_000


class _Run(NamedTuple):
    accesses: Accesses | None
    """None if it was not traced."""
    connections: list[Connection]
    passed: bool


class Observer:
    def __init__(
        self,
        workspace: Workspace,
        state: WorktreeState,
        registry: Registry,
        contexts: dict[str, CheckContext],
        *,
        clean: bool,
    ) -> None:
        self._workspace, self._state, self._registry, self._contexts = workspace, state, registry, contexts
        self._checkout, self._clean = state.checkout, clean
        self._started_ns = time.time_ns() - CLOCK_TICK_NS
        self._earlier_cache_files = set(unchanged_cache_files(self._checkout))
        self._earlier = Outputs(self._checkout)
        self._earlier.forget_edited()
        self._runs: dict[str, _Run] = {}
        self._touched: set[str] = set()
        """The paths that a traced check wrote, deleted or set the times of."""
        self.usages: dict[str, Usage] = {}
        self.doubts: dict[str, Doubt] = {}

    def traces(self, check: Check) -> bool:
        is_wanted = check.trace and self._workspace.settings.trace
        return is_wanted and not self._workspace.cache.get(("needs privileges", tuple(check))) and tracing_available()

    def doubt_in_advance(self, check: Check) -> Doubt | None:
        """Return why the check's result here would be in doubt, if that is known without running it."""
        if self._clean:
            return None
        if self.traces(check):
            if not (stored := self._checkout.state.get(("doubt", tuple(check)))):
                return None
            *fields, described = stored
            doubt = Doubt(*fields)
            return doubt if self._describe(doubt.path) == described else None
        return self._untraced_doubt(self._ignored())

    def add(self, check: Check, trace: Trace | None, folder: Path, *, passed: bool) -> None:
        """Take in a finished run. `folder` is where the gate put the files that it gave the check."""
        if trace and trace.needs_privileges and not passed:
            self._workspace.cache.put(("needs privileges", tuple(check)), True)
        accesses = None
        if trace and trace.complete:
            ours = [folder, self._workspace.folder, Path(checks.results.__path__[0])]
            accesses = locate(trace, self._checkout, self._workspace.repo.common_dir, ours)
            used = {path: access.flags for path, access in accesses.own.items()}
            self._touched.update(path for path, flags in used.items() if flags & (WRITE | METADATA))
            record_cache_files(self._checkout, used, self._earlier_cache_files)
            self._earlier_cache_files.update(unchanged_cache_files(self._checkout))
        self._runs[check.name] = _Run(accesses, trace.connections if trace else [], passed)

    def settle(self, names: list[str], *, is_final: bool) -> bool:
        """Compare the checkout with its snapshot, and work out the usage and doubt of the checks in `names`.

        While other checks run, a new file may be theirs. So unless `is_final`, return False and record no doubt.
        """
        is_traced = all(run.accesses for run in self._runs.values())
        # Listing ignored files walks the whole tree, and new ones matter only if a check may have met them.
        changes = self._state.snapshot.changes(list_ignored=not is_traced or self._used_something_new())
        ignored = self._ignored(changes)
        appeared = [] if is_traced else [*ignored.loose_files(), *changes.untracked]
        written = {name: self._written(name, appeared, ignored) for name in self._runs}
        for name in self._runs:
            if unrecorded := [path for path in written[name] if not ignored.outputs.is_unchanged(path)]:
                ignored.outputs.add(unrecorded, self._producer(name, ignored))
        outputs = {path for paths in written.values() for path in paths}
        self._update_state(changes, outputs)
        strays = [path for path in appeared if path not in outputs and self._changed_in_run(path)]
        if self._clean and not is_traced:
            known = self._workspace.cache.get("output names") or set()
            self._workspace.cache.put("output names", outputs if len(known) > _MAX_OUTPUT_NAMES else known | outputs)

        found = {name: doubt for name in names if (doubt := self._doubt(name, ignored, strays))}
        if not is_final and (found or not self._state.is_sound):
            return False
        self.doubts |= found
        for name, doubt in found.items():
            if self._runs[name].accesses and doubt.is_lasting and not self._clean:
                check = self._contexts[name].check
                self._checkout.state.put(("doubt", tuple(check)), (*doubt, self._describe(doubt.path)))
        return True

    def foreign_server(self, check: Check) -> tuple[Connection, Path] | None:
        """Return a connection to a server that runs from another checkout, with that checkout's root."""
        for connection in self._runs[check.name].connections:
            owners = filter(None, map(self._checkout.foreign_owner, connection.paths))
            if connection.port not in check.shared_ports and (owner := next(owners, None)):
                return connection, owner
        return None

    def _doubt(self, name: str, ignored: IgnoredFiles, strays: list[str]) -> Doubt | None:
        run, context = self._runs[name], self._contexts[name]
        if run.accesses is None:
            if self._clean:
                return None
            # After a failure, only a run in the clean checkout can show that a new report is not uncommitted work.
            if stray := next((path for path in strays if run.passed or path not in ignored), None):
                return Doubt(stray, f"{stray} appeared while it ran, and it was not traced")
            return self._untraced_doubt(ignored) if run.passed else None
        reader = UsageReader(context, ignored, self._earlier, self._started_ns, self._touched)
        unknown = Usage(set(), set(), {}, {}, set(), {}, whole_tree=True)
        before = [self.usages.get(earlier, unknown) for earlier in context.check.after]
        usage = reader.read(run.accesses, run.connections, before, passed=run.passed)
        if run.accesses.reads_git and self._state.uncommitted:
            usage = usage._replace(uncommitted_git=True)
        self.usages[name] = usage
        # Whatever is ignored in the clean checkout was put there by a setup or by this run.
        doubts = [doubt for doubt in reader.doubts if doubt.is_foreign or not self._clean]
        return min(
            doubts,
            key=lambda doubt: (doubt.is_foreign, not os.path.isfile(self._checkout.root / doubt.path)),
            default=None,
        )

    def _untraced_doubt(self, ignored: IgnoredFiles) -> Doubt | None:
        trees = {}
        for path in [*ignored.loose_files(), *self._state.earlier_outputs]:
            if ignored.outputs.is_unchanged(path):
                trees[ignored.outputs.producer_of(path).tree] = path
            elif path in ignored:
                return Doubt(path, f"it may use {path}, which Git ignores")
        repo, now = self._workspace.repo, self._state.snapshot.head.tree
        for tree, path in trees.items():
            if tree == now:
                continue
            if not repo.resolve(tree, "tree") or any(not each.new for each in changes_between(repo, tree, now)):
                return Doubt(path, f"it may use {path}, an earlier run's output, and a file was deleted since")
        return None

    def _ignored(self, changes: SnapshotChanges | None = None) -> IgnoredFiles:
        inputs = (each.path for context in self._contexts.values() for each in context.external_inputs)
        keyed = [path for path in map(self._checkout.relative, inputs) if path and path != "."]
        entries = [*self._checkout.ignored, *(changes.newly_ignored if changes else ())]
        return IgnoredFiles(self._checkout, self._registry, entries, keyed)

    def _written(self, name: str, appeared: list[str], ignored: IgnoredFiles) -> list[str]:
        """Return the check's outputs. Without a trace, those are the new files that the clean checkout also got."""
        if (accesses := self._runs[name].accesses) is None:
            known = self._workspace.cache.get("output names") or ()
            return [path for path in appeared if (self._clean or path in known) and self._changed_in_run(path)]
        outputs = []
        for path, (flags, _) in accesses.own.items():
            if flags & WRITE and (flags & FRESH or path in self._earlier) and self._changed_in_run(path):
                is_loose = ignored.provider(path) is None if path in ignored else path not in self._checkout.tracked
                if is_loose:
                    outputs.append(path)
        return outputs

    def _producer(self, name: str, ignored: IgnoredFiles) -> Producer:
        run, tree = self._runs[name], self._state.snapshot.head.tree
        if run.accesses is None:
            return Producer(self._started_ns, run.passed, None, tree)
        return Producer(self._started_ns, run.passed, sorted(self._sources(name, ignored)), tree)

    def _sources(self, name: str, ignored: IgnoredFiles) -> set[str]:
        """Return the project's files that a traced check used, with the sources of the outputs that it used."""
        accesses, sources = self._runs[name].accesses, set[str]()
        producers = {}
        for path, access in accesses.own.items() if accesses else ():
            if not access.status or access.is_folder or access.flags & WRITE:
                continue
            if path in ignored.outputs:
                producer = ignored.outputs.producer_of(path)
                producers[id(producer)] = producer
            elif path not in ignored:
                sources.add(path)
        return sources.union(*(producer.sources or () for producer in producers.values()))

    def _update_state(self, changes: SnapshotChanges, outputs: set[str]) -> None:
        traced = [run.accesses.own for run in self._runs.values() if run.accesses]

        def only_metadata(path: str) -> bool:
            flags = [own[path].flags for own in traced if path in own]
            return any(each & METADATA for each in flags) and not any(each & WRITE for each in flags)

        rewrites = [pattern for name in self._runs for pattern in self._contexts[name].check.rewrites]
        failed = not all(run.passed for run in self._runs.values())
        self._state.update(changes, rewrites, only_metadata, outputs, failed=failed)

    def _used_something_new(self) -> bool:
        """Whether a traced check wrote here, or used a path that changed since the snapshot, or a folder above did."""
        used = [each for run in self._runs.values() if run.accesses for each in run.accesses.own.items()]
        if any(access.flags & WRITE for _, access in used):
            return True
        paths = {each for path, _ in used for each in parent_folders(path)}
        return any(self._changed_since(path, self._state.snapshot.taken_ns) for path in paths)

    def _changed_in_run(self, path: str) -> bool:
        return self._changed_since(path, self._started_ns)

    def _changed_since(self, path: str, time_ns: int) -> bool:
        try:
            return os.lstat(self._checkout.root / path).st_ctime_ns >= time_ns
        except OSError:
            return False

    def _describe(self, path: str) -> object:
        return describe(str(self._checkout.root / path), is_listed=True) or False

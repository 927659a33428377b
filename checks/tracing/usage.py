"""Works out what a traced run depended on, and whether it used anything that its commit does not provide."""

import contextlib
import filecmp
import os
from collections.abc import Collection, Container, Iterator
from pathlib import Path

from checks.context import CheckContext
from checks.files.checkout import is_within, joined, parent_folders
from checks.files.fingerprint import ExternalInput, Fingerprints
from checks.files.kinds import is_cache
from checks.files.outputs import Outputs
from checks.run.trace import CHANGED, EXEC, FRESH, LIST, READ, SCRIPT, STAT, WRITE, Connection
from checks.tracing.accesses import Access, Accesses
from checks.tracing.ignored import CACHE, IgnoredFiles, is_private
from checks.tracing.nearby import nearby_paths
from checks.tracing.outside import FOLDER, describe
from checks.tracing.outside_inputs import describe_inputs
from checks.tracing.records import Doubt, Usage

_CONTENT = READ | EXEC


class UsageReader:
    """Reads one run's accesses. `earlier` has the outputs from before the run, and `ignored.outputs` those now."""

    def __init__(
        self, context: CheckContext, ignored: IgnoredFiles, earlier: Outputs, started_ns: int, written: Container[str]
    ) -> None:
        """`written` has the paths that this check, or one that ran beside it, wrote or deleted."""
        self._written = written
        self._context, self._checkout, self._root = context, context.checkout, str(context.checkout.root)
        self._ignored, self._earlier, self._started_ns = ignored, earlier, started_ns
        self._usage = Usage(set(), set(), {}, {}, set(), {})
        self._installs: dict[str, bool] = {}
        """Each install that the check used, and whether it edited it."""
        self._outputs_used: dict[str, int] = {}
        self._used_deleted_package = False
        self.doubts: list[Doubt] = []

    def read(
        self, accesses: Accesses, connections: list[Connection], before: Collection[Usage], *, passed: bool
    ) -> Usage:
        """`before` has the usage of the checks that this one comes `after`, whose output it may depend on."""
        usage = self._usage
        for path, access in [*accesses.own.items(), *self._listed_entries(accesses.own)]:
            self._read_own(path, access)
        for (owner, path), access in accesses.foreign.items():
            self._read_foreign(owner, path, access)
        usage.outside.update(describe_inputs(accesses.outside, self._root, self._context.env))
        found = [path for path, (_, described) in usage.outside.items() if described not in (None, FOLDER)]
        mentions = [str(self._context.check.command), *accesses.link_targets]
        usage.nearby.update(nearby_paths(found, self._root, self._context.env, mentions))
        self._fingerprint_installs()
        for earlier in before:
            usage = usage.merged(earlier)
        sources = self._sources_of_outputs(usage, passed=passed)
        paths = {folder for path in (*usage.paths, *(sources or ())) for folder in parent_folders(path)}
        may_use_any_file = accesses.reads_git or bool(connections) or sources is None
        own_server = any(is_within(path, self._root) for each in connections for path in each.paths)
        if connections and self._context.registry.worktree.setup:  # its database may have been edited by hand
            own_server = True
        old_output = any(
            flags & _CONTENT and path in self._earlier and (flags & WRITE or self._earlier.is_unchanged(path))
            for path, flags in self._outputs_used.items()
        )
        return usage._replace(
            paths=paths,
            whole_tree=usage.whole_tree or may_use_any_file,
            own_server=usage.own_server or own_server,
            old_output=usage.old_output or old_output or self._used_deleted_package,
        )

    def _listed_entries(self, own: dict[str, Access]) -> Iterator[tuple[str, Access]]:
        """Yield the entries of listed folders that a fresh clone might lack, as if the check had looked at each."""
        for folder, access in own.items():
            if not (access.flags & LIST and access.is_folder) or self._provider(folder) is not None:
                continue
            for entry in os.scandir(f"{self._root}/{folder}"):
                path = joined(folder, entry.name)
                if path in own or path == ".git" or Path(entry.path) in self._checkout.others:
                    continue
                if entry.is_dir(follow_symlinks=False) or path in self._ignored:
                    with contextlib.suppress(FileNotFoundError):  # another check may have just removed it
                        yield path, Access(STAT, entry.stat(follow_symlinks=False))

    def _provider(self, path: str) -> str | None:
        return self._ignored.provider(path) if path in self._ignored else None

    def _read_own(self, path: str, access: Access) -> None:
        flags, provider = access.flags, self._provider(path)
        if provider is not None and provider != CACHE:
            is_content = flags & (WRITE | CHANGED) and not any(map(is_cache, path.split("/")))
            self._installs[provider] = self._installs.get(provider, False) or bool(is_content and flags & WRITE)
            if is_content and not access.is_folder and self._was_changed_by_others(path, access):
                self._doubt_brief_state(path)  # the install's fingerprint would miss a change that was undone
            return
        self._usage.paths.add(path)  # even if it is ignored, because a later commit may have a file there
        if flags & LIST:
            self._usage.listed.add(path)
        if provider == CACHE:
            return
        if not access.status and self._was_changed_by_others(path, access) and path not in self._checkout.tracked:
            self._doubt_brief_state(path)
            return
        if path not in self._ignored:
            if flags & SCRIPT:
                self._usage.scripts.add(path)
            is_empty_folder = access.is_folder and _has_no_file(f"{self._root}/{path}")
            if path not in self._earlier and not is_empty_folder:
                return
        only_written = flags & FRESH or (flags & WRITE and not flags & _CONTENT)
        was_absent = access.status is None and not flags & WRITE
        if not only_written and not was_absent:
            self._read_uncommitted(path, access)

    def _doubt_brief_state(self, path: str) -> None:
        message = f"it used {path}, which is in no commit and changed during the run"
        self.doubts.append(Doubt(path, message, is_lasting=False))

    def _was_changed_by_others(self, path: str, access: Access) -> bool:
        return bool(access.flags & CHANGED) and path not in self._written and not is_private(path)

    def _read_uncommitted(self, path: str, access: Access) -> None:
        """Account for a file or folder that was there before the check used it, and that is in no commit."""
        outputs = self._ignored.outputs
        if outputs.is_unchanged(path) or (access.flags & WRITE and path in self._earlier):
            if not access.is_folder:
                self._outputs_used[path] = access.flags
            return
        is_explained_folder = access.is_folder and not any(self._ignored.unexplained([path]))
        if is_explained_folder and os.path.isdir(f"{self._root}/{path}/__pycache__"):
            self._used_deleted_package = True  # Python still imports its folder, as a namespace package
        if is_explained_folder or (is_private(path) and not access.flags & _CONTENT):
            return
        if path in self._ignored:
            self.doubts.append(Doubt(path, f"it used {path}, which Git ignores"))
        elif access.is_folder and not self._has_submodule(path):
            self.doubts.append(Doubt(path, f"it used the empty folder {path}, which no commit can contain"))

    def _has_submodule(self, empty_folder: str) -> bool:
        """Whether a tracked path keeps the folder in a clone. One whose deletion is uncommitted does not."""
        tracked = self._checkout.tracked
        paths = [empty_folder] if empty_folder in tracked else tracked.under(empty_folder)
        return any(os.path.isdir(f"{self._root}/{path}") for path in paths)

    def _read_foreign(self, owner: Path, path: str, access: Access) -> None:
        full = f"{owner}/{path}"
        was_used = access.flags & (_CONTENT | STAT) and not access.flags & FRESH
        if not access.is_file or not was_used or any(map(is_cache, path.split("/"))):
            return
        ours = f"{self._root}/{path}"
        is_comparable = path not in self._ignored and not access.flags & CHANGED and os.path.isfile(ours)
        if is_comparable and filecmp.cmp(ours, full, shallow=False):
            self._usage.paths.add(path)
            self._usage.outside[full] = False, describe(full, is_listed=False)
        else:
            self.doubts.append(Doubt(full, f"it used {full}, from another checkout", is_foreign=True))

    def _fingerprint_installs(self) -> None:
        """Record each install's fingerprint. One that the check itself updates, as tox does, is not an input."""
        keyed = [os.path.relpath(each.path, self._root) for each in self._context.external_inputs]
        fingerprints = Fingerprints(self._checkout)
        for path, is_edited in self._installs.items():
            is_keyed = os.path.basename(path).startswith(".env") or any(is_within(path, each) for each in keyed)
            if not is_keyed and not is_edited:
                self._usage.installs[path] = fingerprints.of(ExternalInput(self._checkout.root / path))

    def _sources_of_outputs(self, usage: Usage, *, passed: bool) -> set[str] | None:
        """Return the files that the outputs it read were made from, and doubt those that may be stale."""
        sources: set[str] | None = set()
        seen = set()
        for path, flags in self._outputs_used.items():
            outputs = self._earlier if flags & WRITE else self._ignored.outputs
            producer, is_read = outputs.producer_of(path), bool(flags & _CONTENT)
            use = id(producer), is_read, flags & WRITE
            if use in seen:  # one run's outputs all have the same sources
                continue
            seen.add(use)
            if cause := self._why_stale(producer.sources, producer.started_ns, usage if is_read else None):
                self.doubts.append(Doubt(path, f"it used {path}, an earlier run's output, and {cause} since"))
            elif is_read and not producer.passed and not flags & WRITE and path in self._earlier:
                self.doubts.append(Doubt(path, f"it used {path}, which a failed run left"))
            elif is_read and not passed and (missing := outputs.missing_beside(path)):
                self.doubts.append(Doubt(path, f"it used the stale build state {path}, though {missing} is gone"))
            if is_read and producer.sources is None:
                sources = None
            elif is_read and sources is not None:
                sources.update(producer.sources or ())
        return sources

    def _why_stale(self, sources: list[str] | None, made_ns: int, reader: Usage | None) -> str | None:
        """Say why an output may be stale. A reader that looks at an edited source is trusted to have rebuilt it."""
        if sources is None:
            return "its sources may have changed" if reader and made_ns < self._started_ns else None
        for source in sources:
            try:
                changed_ns = os.lstat(f"{self._root}/{source}").st_ctime_ns
            except OSError:
                return f"{source} was deleted"
            if reader and changed_ns >= made_ns and source not in reader.paths:
                return f"{source} has changed"
        return None


def _has_no_file(folder: str) -> bool:
    try:
        return all(entry.is_dir(follow_symlinks=False) and _has_no_file(entry.path) for entry in os.scandir(folder))
    except OSError:
        return False

"""Records each setup that ran in a checkout, and decides whether its result is still current."""

import hashlib
import os
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from checks.cache import Cache, digest
from checks.files.checkout import Checkout, parent_folders
from checks.files.fingerprint import ExternalInput, Fingerprints
from checks.files.memo import Reads, memoised, per_paths
from checks.files.sources import changed_sources, record_sources, recorded_sources, states_of
from checks.findings import Finding, Fix, blocker
from checks.text import format_list

_MAX_PATHS_ASKED = 200


class Record(NamedTuple):
    status: Literal["unfinished", "failed", "done"]
    inputs: dict[str, str]
    """The digest of each input when the setup ran."""
    content: str = ""
    """The digest of the path, as the setup left it."""
    error: str = ""
    products: tuple[str, ...] = ()
    """The other ignored paths that it wrote."""
    survivors: tuple[str, ...] = ()
    """The ids of the findings that remained after it ran."""
    is_by_setup: bool = False
    """False if the path was copied, or made by hand."""
    left_at: int = 0
    """After a failure, every file must be newer than this time for the path to count as remade."""


def setup_records(state: Cache) -> dict[str, Record]:
    """Return the record of each path, from a checkout's `state`."""
    return {path: Record(*fields) for path, fields in (state.get("setups") or {}).items()}


class Setups:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self.records = setup_records(checkout.state)

    def save(self, path: str, record: Record) -> None:
        self.records[path] = record
        # Read again: a diagnosis takes no lock, and must not undo what a setup has recorded meanwhile.
        self._checkout.state.put("setups", (self._checkout.state.get("setups") or {}) | {path: tuple(record)})

    @property
    def products(self) -> set[str]:
        return {product for record in self.records.values() for product in record.products}

    def finding_id(self, finding: Finding) -> str:
        """Return an id that stays the same for as long as running the fix again would change nothing."""
        assert finding.auto_fix
        inputs = input_contents(self._checkout, finding.auto_fix.inputs)
        return digest(finding.kind, finding.cause, finding.auto_fix.setup, inputs)

    def survived(self, finding: Finding) -> bool:
        record = self.records.get(finding.auto_fix.path) if finding.auto_fix else None
        return bool(record and record.survivors and self.finding_id(finding) in record.survivors)

    def is_incomplete(self, path: str) -> bool:
        """Whether the setup of `path` did not succeed, and the path has not been remade since."""
        record = self.records.get(path)
        if record is None or record.status == "done":
            return False
        first_write = min(_write_times(self._checkout.root / path), default=0) if record.status == "failed" else 0
        if first_write > record.left_at and record.content != content_of(self._checkout, path):
            self.save(path, Record("done", {}, products=record.products))
            return False
        return True

    def outdated(self, fix: Fix, compared: Collection[str], *, trusts_rewrite: bool = False) -> Finding | None:
        """Return a finding if `fix.path` was made from older inputs. The inputs in `compared` are skipped.

        With `trusts_rewrite`, a path that was written after its inputs is current even if its content is the same.
        """
        checkout, path = self._checkout, fix.path
        now, record = input_contents(checkout, fix.inputs), self.records.get(path)
        known = record.inputs if record else {}
        changed = sorted(name for name in {*now, *known} - {*compared} if now.get(name) != known.get(name))
        if not changed:
            return None
        content, made_at = content_of(checkout, path), _last_write_ns(os.path.join(checkout.root, path))
        newer = [name for name in changed if name in now and _last_write_ns(f"{checkout.root}/{name}") >= made_at]
        if not known:
            changed = self._changed_without_record(fix, content, now, newer, made_at)
        elif record and not newer and (content != record.content or (trusts_rewrite and {*changed} <= {*now})):
            changed = []  # somebody ran the setup by hand
        if changed:
            return blocker("stale-dependency", path, f"{path} was made before {format_list(changed)} changed", fix)
        self.save(path, (record or Record("done", {}))._replace(inputs=now, content=content))
        return None

    def changed_sources(self, path: str) -> list[str]:
        """Return the changed files among those that the setup of `path` read, unless it was remade by hand since."""
        checkout, record = self._checkout, self.records.get(path)
        sources = recorded_sources(checkout).get(path)
        if not (record and record.status == "done" and sources):
            return []
        if not (changed := changed_sources(checkout, sources.direct)):
            return []
        # For a deleted file or a listing, the nearest folder has the time of the change.
        present = (next(each for each in parent_folders(name) if (checkout.root / each).exists()) for name in changed)
        changed_at = max(os.stat(checkout.root / name).st_ctime_ns for name in present)
        times = _write_times(checkout.root / path) or [0]
        content = content_of(checkout, path)
        if min(times) <= changed_at and (max(times) <= changed_at or content == record.content):
            return changed
        record_sources(checkout, path, sources._replace(direct=states_of(checkout, sources.direct)))
        self.save(path, record._replace(content=content))
        return []

    def _changed_without_record(
        self, fix: Fix, content: str, now: dict[str, str], newer: list[str], made_at: int
    ) -> list[str]:
        """Return the changed inputs of a path that has no record, using the primary checkout's copy or the reflog."""
        checkout = self._checkout
        if checkout.primary and checkout.in_primary(fix.path):
            primary = checkout._replace(root=checkout.primary, git=checkout.git.of(checkout.primary))
            theirs = input_contents(primary, fix.inputs)
            if theirs != now and content_of(primary, fix.path) == content:
                return sorted(name for name in {*now, *theirs} if now.get(name) != theirs.get(name))
        return checkout.git.changed_since(newer[:_MAX_PATHS_ASKED], made_at // 10**9 - 1) if newer else []


def input_contents(checkout: Checkout, patterns: Sequence[str]) -> dict[str, str]:
    if not patterns:
        return {}
    tracked = per_paths(checkout, ("matching", tuple(patterns)), lambda: checkout.git.tracked_matching(patterns))
    paths = sorted({*tracked, *(pattern.lstrip("/") for pattern in patterns)})  # an ignored lockfile counts too

    def read(reads: Reads) -> dict[str, str]:
        files = [path for path in paths if reads.watch(checkout.root / path) and (checkout.root / path).is_file()]
        return {path: hashlib.sha256(reads.content(checkout.root / path)).hexdigest()[:32] for path in files}

    return memoised(checkout, ("inputs", paths), read)


def content_of(checkout: Checkout, path: str) -> str:
    return Fingerprints(checkout).of(ExternalInput(checkout.root / path))


def left_at(checkout: Checkout, path: str) -> int:
    """Return the value for `Record.left_at`. A folder that was left empty never counts as remade."""
    return max(_write_times(checkout.root / path), default=sys.maxsize if (checkout.root / path).exists() else 0)


def _last_write_ns(path: str) -> int:
    return max(_write_times(Path(path)) or [os.lstat(path).st_ctime_ns])


def _write_times(path: Path) -> list[int]:
    walk = ((folder, names) for folder, _, names in os.walk(path) if not folder.endswith("__pycache__"))
    files = [str(path)] if path.is_file() else [os.path.join(folder, name) for folder, names in walk for name in names]
    return [os.lstat(file).st_ctime_ns for file in files]

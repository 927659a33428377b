"""`init`: writes a first registry, after trying its checks in a fresh copy of the project."""

import contextlib
import os
import posixpath
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from checks.config.registry import FILE_NAME, Registry, argv_of, format_command
from checks.config.schema import validate
from checks.doctor.diagnosis import diagnose
from checks.errors import GateError
from checks.files.checkout import is_within
from checks.files.kinds import is_source
from checks.findings import Fix
from checks.install.starter_registry import dependencies_of, propose, ran_no_tests, registry_text, settings_files
from checks.proposals import Proposal
from checks.run.process import Request, run, tail
from checks.secrets import find_secrets
from checks.text import duration, format_list
from checks.toolchains.trust import configs_of
from gate.doctor.doctor import make_ready
from gate.doctor.trust import carry_trust, withdraw_trust
from gate.git import config
from gate.git.checkouts import restore_files
from gate.git.scratch_clone import clone_with_working_files
from gate.git.snapshots.snapshot import Snapshot
from gate.ledger.store import new_id
from gate.registry import registry_at
from gate.workspace import Workspace

_RUN_TIMEOUT_SECONDS = 120
_SLOW_TIMEOUT_SECONDS = 1800
_SHOWN_LINES = 15
_MAX_NAMED_FILES = 10


@dataclass
class Initialised:
    path: str
    created: bool
    trunk: str | None
    checks: list[Proposal] = field(default_factory=list)
    dependencies: dict[str, str] = field(default_factory=dict)
    """The setup command of each dependency."""


def init(workspace: Workspace, *, trial: bool = True) -> Initialised:
    """Write a registry unless one exists. Without `trial`, install and run nothing, and register only tests."""
    workspace.repo.require_worktree()
    path = workspace.repo.root / FILE_NAME
    trunk, on_trunk = _record_trunk(workspace)
    if os.path.lexists(path):
        return Initialised(str(path), False, trunk)
    if on_trunk:
        raise GateError("REFUSED", f"{trunk} already has a {FILE_NAME}", f"Merge {trunk} to have it here too.")
    settings = settings_files(workspace.checkout())
    with _fresh_copy(workspace) as scratch:
        checkout = scratch.checkout()
        proposals = propose(checkout)
        if trial:
            with _lent_trust(workspace, scratch, proposals):
                runner = _ProposalRunner(workspace, scratch)
                proposals = [runner.try_proposal(each, settings) for each in runner.install(proposals)]
        else:
            proposals = [replace(each, registered=each.is_test, note="Not tried.") for each in proposals]
        needs = dependencies_of(checkout, proposals)
    content = registry_text(proposals, needs, settings).encode(errors="replace")
    validate(content, FILE_NAME)
    with path.open("xb") as file:
        file.write(content)
    setups = {fix.path: format_command(fix.setup or "") for fix in needs.values()}
    return Initialised(str(path), True, trunk, proposals, setups)


def _record_trunk(workspace: Workspace) -> tuple[str | None, bool]:
    """Record the trunk's name unless one is recorded. Return the name, and whether the trunk has a registry."""
    repo = workspace.repo
    name: str | None
    try:
        trunk = workspace.trunk
    except GateError as error:
        if error.code not in ("NO_COMMITS", "NO_TRUNK"):
            raise
        name, has_registry = repo.worktrees()[0].branch, False
    else:
        name, has_registry = trunk.name, registry_at(workspace, trunk.commit, trunk.name) is not None
    recorded = config.get(repo, "foremerge.trunk")
    if name and not recorded:
        config.set(repo, "foremerge.trunk", name)
    return recorded or name, has_registry


@contextlib.contextmanager
def _fresh_copy(workspace: Workspace) -> Iterator[Workspace]:
    """Yield a temporary clone with what a new worktree would have once the current files are committed."""
    repo = workspace.repo
    with tempfile.TemporaryDirectory(prefix="foremerge-init-", ignore_cleanup_errors=True) as folder:
        root = Path(folder, repo.root.name)
        clone_with_working_files(repo, root)
        with Workspace(root, workspace.database, workspace.progress) as scratch:
            yield scratch


@contextlib.contextmanager
def _lent_trust(workspace: Workspace, scratch: Workspace, proposals: list[Proposal]) -> Iterator[None]:
    """Trust the copy's mise files for as long as it is in use, if the user trusts the originals."""
    registry = _registry_of(proposals, {})
    diagnosis = diagnose(scratch.checkout(), registry, registry.checks.values(), os.environ)
    carry_trust(workspace.repo, scratch.repo.root, diagnosis)
    try:
        yield
    finally:
        for context in diagnosis.contexts.values():
            for each in configs_of(context):
                withdraw_trust(each)


def _registry_of(proposals: list[Proposal], needs: dict[str, Fix]) -> Registry:
    text = registry_text(proposals, needs, [])
    return Registry.from_validated(validate(text.encode(errors="replace"), FILE_NAME))


def _as_drift_check(generator: Proposal) -> Proposal:
    """Return a check that runs the generator, and fails if that changes the tracked files that it writes."""
    paths = [posixpath.relpath(path.lstrip("/"), generator.cwd) for path in generator.rewrites or ()]
    if len(paths) > _MAX_NAMED_FILES:
        paths = sorted({posixpath.dirname(path) or path for path in paths})
    command = f"{generator.command} && git diff --exit-code -- {shlex.join(paths)}"
    return replace(generator, commands=[command], note="Fails if the generated files are out of date.")


class _RunResult(NamedTuple):
    problem: str = ""
    """Empty for a pass."""
    output: str = ""
    duration_ms: int = 0
    rewrites: list[str] | None = None
    is_slow: bool = False
    is_empty: bool = False
    """It found no tests."""
    could_run: bool = True
    setup_failed: bool = False


class _ProposalRunner:
    def __init__(self, workspace: Workspace, scratch: Workspace) -> None:
        self._workspace = workspace
        self._scratch = scratch
        self._needs: dict[str, Fix] = {}

    def install(self, proposals: list[Proposal]) -> list[Proposal]:
        """Install what the proposals need, and return them. A setup that fails shows in each check's diagnosis."""
        self._needs = dependencies_of(self._scratch.checkout(), proposals)
        findings = make_ready(self._scratch, _registry_of(proposals, self._needs))
        if any(finding.fix_failure for finding in findings) and any(each.packages for each in proposals):
            return self.install([replace(each, packages=()) for each in proposals])
        return proposals

    def try_proposal(self, proposal: Proposal, settings: list[str]) -> Proposal:
        """Run a proposal. Tests that fail are run again with the .env files that a new worktree would lack."""
        first, passed = self._try_commands(proposal)
        if passed and proposal.is_generator:
            return _as_drift_check(first)
        cwd = proposal.cwd
        settings = [path for path in settings if is_within(path, cwd) or is_within(cwd, posixpath.dirname(path) or ".")]
        if passed or not (proposal.is_test and settings) or first.timeout_seconds:
            return first
        for name in settings:
            (self._scratch.repo.root / name).parent.mkdir(parents=True, exist_ok=True)
        copies = [shutil.copy(self._workspace.repo.root / name, self._scratch.repo.root / name) for name in settings]
        second, passed = self._try_commands(proposal)
        for copy in copies:
            os.unlink(copy)
        # The second run's output may contain a secret, so a failure is reported from the first.
        return replace(second, copies=tuple(settings)) if passed else first

    def _try_commands(self, proposal: Proposal) -> tuple[Proposal, bool]:
        """Return the proposal to register, and whether it passed. Only tests are registered even if they fail."""
        progress = self._workspace.progress
        failures = []
        for command in proposal.commands:
            tried = replace(proposal, commands=[command])
            progress.step(proposal.name, "running", tried.command)
            result = self._run(tried)
            if not result.problem:
                progress.step(proposal.name, "done", f"passed in {duration(result.duration_ms)}")
                return replace(tried, note=f"Passed in {duration(result.duration_ms)}.", rewrites=result.rewrites), True
            failures.append((tried, result))
            if result.is_slow or result.setup_failed:
                break
        chosen, result = min(failures, key=lambda failure: failure[1].is_empty)
        progress.step(proposal.name, "failed", result.problem)
        chosen.registered = proposal.is_test and not result.is_empty
        chosen.note = f"In a fresh copy, {result.problem}."
        chosen.failed = True
        chosen.output_tail = result.output
        chosen.could_run = all(each.could_run for _, each in failures)
        if any(each.is_slow for _, each in failures):
            chosen.timeout_seconds = _SLOW_TIMEOUT_SECONDS
        return chosen, False

    def _run(self, proposal: Proposal) -> _RunResult:
        registry, repo = _registry_of([proposal], self._needs), self._scratch.repo
        diagnosis = diagnose(self._scratch.checkout(), registry, registry.checks.values(), os.environ)
        if blocking := next((finding for finding in diagnosis.findings if finding.blocking), None):
            advice = "" if blocking.auto_fix else blocking.fix or ""
            problem, failure = f"it could not run: {blocking.cause}", blocking.fix_failure
            return _RunResult(problem, failure or advice, could_run=False, setup_failed=bool(failure))
        context, log = diagnosis.contexts[proposal.name], self._workspace.new_log(new_id("init"))
        secrets = find_secrets(self._workspace.checkout(), registry, context.env)
        request = Request(
            argv_of(context.check.command), context.cwd, context.env, log, _RUN_TIMEOUT_SECONDS, secrets=secrets
        )
        snapshot = Snapshot(repo)
        outcome = run(request, self._workspace.progress.checkpoint)
        left = snapshot.changes()
        edited = sorted({*left.tracked} - {*left.restored})
        added = [path for path in left.untracked if is_source(path)]
        for path in added:  # the next run must start from the same files
            (repo.root / path).unlink(missing_ok=True)
        restore_files(repo, edited)
        if outcome.ending == "timeout":
            return _RunResult(f"it took over {duration(_RUN_TIMEOUT_SECONDS * 1000)}", is_slow=True)
        if proposal.is_test and ran_no_tests(context, tail(log)):
            return _RunResult("it found no tests to run", is_empty=True)
        if not outcome.passed:
            return _RunResult("it failed", "\n".join(tail(log).rstrip().splitlines()[-_SHOWN_LINES:]))
        if proposal.is_generator and (edited or added):
            return _RunResult(f"its output differs from what is committed, in {format_list(edited + added, 3)}")
        if proposal.is_generator and not left.restored:
            return _RunResult("it wrote no tracked file")
        if edited or added:
            return _RunResult(f"it wrote to {format_list(edited + added, 3)}, which Git does not ignore")
        return _RunResult(duration_ms=outcome.duration_ms, rewrites=[f"/{path}" for path in left.restored] or None)

"""`init`: writes a starter registry whose checks have been seen to pass in a fresh copy of the project."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from checks.config.registry import FILE_NAME, Registry, argv_of, format_command
from checks.config.schema import validate
from checks.doctor.diagnosis import diagnose
from checks.errors import GateError
from checks.files.kinds import is_source
from checks.install.starter import Proposal, dependencies_of, propose, ran_no_tests, registry_text, settings_files
from checks.run.process import Request, run, tail
from checks.text import duration, format_list
from gate.doctor.doctor import make_ready
from gate.git.command import Git
from gate.git.listings import start_untracked
from gate.git.snapshot import Snapshot
from gate.ledger.store import new_id
from gate.registry import registry_at
from gate.workspace import Workspace

_TRIAL_SECONDS = 120
_SLOW_TIMEOUT_SECONDS = 1800
_SHOWN_LINES = 15
_UNATTENDED = ("-c", "user.name=foremerge", "-c", "user.email=foremerge@invalid", "-c", "core.hooksPath=/dev/null")


@dataclass
class Choice:
    name: str
    command: str
    cwd: str
    registered: bool
    note: str
    output_tail: str
    """Of a trial that failed."""
    could_run: bool = True
    """False where its install failed, or its program is missing."""


@dataclass
class Initialised:
    path: str
    created: bool
    trunk: str | None
    checks: list[Choice] = field(default_factory=list)
    dependencies: dict[str, str] = field(default_factory=dict)
    """The setup of each."""


def init(workspace: Workspace, *, trial: bool = True) -> Initialised:
    """Never overwrites a registry. Without `trial` nothing is installed or run, and only tests are registered."""
    workspace.repo.require_worktree()
    path = workspace.repo.root / FILE_NAME
    trunk, on_trunk = _name_trunk(workspace)
    if os.path.lexists(path):
        return Initialised(str(path), False, trunk)
    if on_trunk:
        raise GateError("REFUSED", f"{trunk} already has a {FILE_NAME}", f"Merge {trunk} to have it here too.")
    settings = settings_files(workspace.checkout())
    with _fresh_copy(workspace) as site:
        checkout = site.checkout()
        proposals = propose(checkout)
        outputs: dict[str, str] = {}
        blocked: set[str] = set()
        if trial:
            trials = _Trials(workspace, site, proposals)
            proposals = [trials.judged(each, settings) for each in proposals]
            outputs, blocked = trials.outputs, trials.blocked
        else:
            proposals = [each._replace(is_registered=each.is_test, note="Not tried.") for each in proposals]
        needs = dependencies_of(checkout, proposals)
    content = registry_text(proposals, needs, settings).encode(errors="replace")
    validate(content, FILE_NAME)
    with path.open("xb") as file:
        file.write(content)
    choices = [
        Choice(
            it.name,
            format_command(it.commands[0]),
            it.folder,
            it.is_registered,
            it.note,
            outputs.get(it.name, ""),
            it.name not in blocked,
        )
        for it in proposals
    ]
    setups = {remedy.path: format_command(remedy.setup or "") for remedy in needs.values()}
    return Initialised(str(path), True, trunk, choices, setups)


def _name_trunk(workspace: Workspace) -> tuple[str | None, bool]:
    """Record the trunk's name, unless one is on record. Also returns whether the trunk has a registry."""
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
    recorded = Git(repo.root, "config", "foremerge.trunk", ok=(0, 1)).text()
    if name and not recorded:
        Git(repo.root, "config", "foremerge.trunk", name).wait()
    return recorded or name, has_registry


@contextlib.contextmanager
def _fresh_copy(workspace: Workspace) -> Iterator[Workspace]:
    """What a new worktree would hold once today's files are committed. History comes too: versions are read from it."""
    repo = workspace.repo
    with tempfile.TemporaryDirectory(prefix="foremerge-init-", ignore_cleanup_errors=True) as folder:
        root = Path(folder, repo.root.name)
        Git(repo.root, "clone", "-q", "--shared", "--no-checkout", "--template=", ".", str(root)).wait()
        tracked = Git(repo.root, "ls-files", "-z", "--recurse-submodules").fields()
        for name in (*tracked, *start_untracked(repo, repo.git_dir / "index").fields()):
            source = repo.root / name
            if source.is_symlink() or source.is_file():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, root / name, follow_symlinks=False)
        Git(root, "add", "--all", "--force").wait()
        Git(root, *_UNATTENDED, "commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "CheckScheduler").wait()
        with Workspace(root, workspace.database, workspace.progress) as site:
            yield site


class _Trial(NamedTuple):
    problem: str = ""
    """Empty for a pass."""
    output: str = ""
    duration_ms: int = 0
    rewrites: list[str] | None = None
    is_slow: bool = False
    is_empty: bool = False
    """It found no tests."""


class _Trials:
    def __init__(self, workspace: Workspace, site: Workspace, proposals: list[Proposal]) -> None:
        self._workspace, self._site = workspace, site
        self._needs = dependencies_of(site.checkout(), proposals)
        self.outputs: dict[str, str] = {}
        self.blocked: set[str] = set()
        make_ready(site, self._registry(proposals))  # a setup that fails shows in each check's diagnosis

    def judged(self, proposal: Proposal, settings: list[str]) -> Proposal:
        """Tests that fail are tried again with the settings files that a new worktree would lack."""
        first = self._judged(proposal)
        if proposal.name not in self.outputs or not (proposal.is_test and settings) or first.timeout_seconds:
            return first
        output = self.outputs.pop(proposal.name)
        copies = [shutil.copy(self._workspace.repo.root / name, self._site.repo.root / name) for name in settings]
        second = self._judged(proposal)
        for copy in copies:
            os.unlink(copy)
        if proposal.name not in self.outputs:
            return second._replace(copies=tuple(settings))
        self.outputs[proposal.name] = output  # the second may show a secret
        return first

    def _judged(self, proposal: Proposal) -> Proposal:
        """Tests are registered even if they fail, since that is the truth about the project. Other checks are not."""
        progress, failures = self._workspace.progress, []
        for command in proposal.commands:
            progress.step(proposal.name, "running", format_command(command))
            tried = proposal._replace(commands=[command])
            trial = self._run(tried)
            if not trial.problem:
                self.blocked.discard(proposal.name)
                progress.step(proposal.name, "done", f"passed in {duration(trial.duration_ms)}")
                return tried._replace(note=f"Passed in {duration(trial.duration_ms)}.", rewrites=trial.rewrites)
            failures.append((command, trial))
            if trial.is_slow:
                proposal = proposal._replace(timeout_seconds=_SLOW_TIMEOUT_SECONDS)
                break
        command, trial = min(failures, key=lambda failure: failure[1].is_empty)
        self.outputs[proposal.name] = trial.output
        progress.step(proposal.name, "failed", trial.problem)
        is_registered, note = proposal.is_test and not trial.is_empty, f"In a fresh copy, {trial.problem}."
        return proposal._replace(commands=[command], is_registered=is_registered, note=note)

    def _registry(self, proposals: list[Proposal]) -> Registry:
        text = registry_text(proposals, self._needs, [])
        return Registry.from_validated(validate(text.encode(errors="replace"), FILE_NAME))

    def _run(self, proposal: Proposal) -> _Trial:
        registry, repo = self._registry([proposal]), self._site.repo
        diagnosis = diagnose(self._site.checkout(), registry, registry.checks.values(), os.environ)
        if obstacle := next((finding for finding in diagnosis.findings if finding.blocking), None):
            cause, _, output = obstacle.message.partition(", and ")
            self.blocked.add(proposal.name)
            return _Trial(f"it could not run: {cause}", output)
        probe, log = diagnosis.probes[proposal.name], self._workspace.new_log(new_id("init"))
        request = Request(argv_of(probe.check.command), probe.cwd, probe.env, log, _TRIAL_SECONDS)
        snapshot = Snapshot(repo)
        outcome = run(request, self._workspace.progress.checkpoint)
        left = snapshot.changes()
        edited = sorted({*left.tracked} - {*left.restored})
        added = [path for path in left.untracked if is_source(path)]
        for path in added:  # the next trial starts from the same files
            (repo.root / path).unlink(missing_ok=True)
        Git(repo.root, "checkout-index", "--force", "--", *edited).wait()
        if outcome.ending == "timeout":
            return _Trial(f"it took over {duration(_TRIAL_SECONDS * 1000)}", is_slow=True)
        if proposal.is_test and ran_no_tests(probe, tail(log)):
            return _Trial("it found no tests to run", is_empty=True)
        if not outcome.passed:
            return _Trial("it failed", "\n".join(tail(log).rstrip().splitlines()[-_SHOWN_LINES:]))
        if edited or added:
            return _Trial(f"it wrote to {format_list(edited + added, 3)}, which Git does not ignore")
        return _Trial(duration_ms=outcome.duration_ms, rewrites=[f"/{path}" for path in left.restored] or None)

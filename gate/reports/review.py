"""`review`: gathers what a person needs to know about one piece of work before it lands."""

import shlex
from dataclasses import dataclass, field

from checks.files.kinds import is_source, is_test_file
from checks.hints import VERIFY, Command, fill, for_worktree
from gate.accept.approvals import blocking_tests, find_approved, found_at_landing
from gate.git.diffs.patches import FileStat, diffstat
from gate.git.history import commits_between
from gate.git.trees import changes_between
from gate.landing.outcomes import Failure, last_failure_of_intent
from gate.landing.routes import landing_mode
from gate.ledger.changesets import Changeset
from gate.ledger.conflicts import MAX_LISTED, Conflict, open_conflicts_of, with_parties
from gate.ledger.intents import load_intents
from gate.ledger.statuses import LANDED, Status
from gate.ledger.tasks import Task
from gate.registry import active_registry
from gate.reports.conditions import Flag
from gate.reports.flags import branch_conflicts
from gate.reports.overview import Overview
from gate.reports.review_diff import Suppression, TestFileDiff, diff_test_files, new_suppressions
from gate.reports.work_state import work_state
from gate.tasks.names import find_work
from gate.verify.against_base.new_tests import NewTest, new_tests
from gate.verify.reuse import Options
from gate.verify.test_files.changes import find_changes
from gate.verify.verdicts import ChangedTest, Verification
from gate.verify.verifications import list_verifications
from gate.verify.verify import verify
from gate.verify.worktree_state import WorktreeState
from gate.work.changesets import preview_changeset
from gate.workspace import Workspace

_MAX_COMMITS = 20


@dataclass
class Review:
    name: str
    """What to call this work in a command."""
    branch: str | None
    commit: str
    prompt: str | None
    """The task's prompt, or else the summary of a declared intent."""
    base: str | None = None
    status: Status | None = None
    commit_count: int = 0
    commits: list[str] = field(default_factory=list)
    """The newest commits' subjects."""
    files: list[FileStat] = field(default_factory=list)
    verification: Verification | None = None
    current: bool = False
    """Whether `verification` is for this commit, and the worktree has not changed since."""
    changed_tests: list[ChangedTest] = field(default_factory=list)
    """Those of the verification, and those that only the last landing found."""
    unapproved_tests: list[ChangedTest] = field(default_factory=list)
    approval_reason: str | None = None
    test_diffs: list[TestFileDiff] = field(default_factory=list)
    test_diffs_omitted: list[str] = field(default_factory=list)
    new_tests: list[NewTest] = field(default_factory=list)
    untested_sources: list[str] = field(default_factory=list)
    """The changed source files, if the work adds or edits no test."""
    suppressions: list[Suppression] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    branch_conflicts: list[Flag] = field(default_factory=list)
    """Conflicts in text or migrations, as `list` shows them."""
    landing_failure: Failure | None = None
    next_step: str | None = None

    @property
    def can_be_approved(self) -> bool:
        """Whether changed tests await approval, and the diff that was shown is what changed them."""
        return bool(self.unapproved_tests) and self.current and self.status not in LANDED


def review(workspace: Workspace, name: str | None, *, run: bool) -> Review:
    """Review the named work. With `run`, verify its worktree first. Without it, no check runs."""
    work = find_work(workspace, name)
    if isinstance(work, Changeset):
        result = Review(work.id, work.branch, work.git_ref, None)
        result.verification = next(iter(list_verifications(workspace, changeset=work.id, limit=1)), None)
        return _complete(workspace, result, work, None, is_clean=True, run=False)
    inside = work.enter(workspace)
    inside.repo.require_worktree()
    verification = verify(inside, Options()) if run else None
    head = inside.repo.head()
    changeset = preview_changeset(inside, head)
    label = work.task.name if work.task else head.branch or str(work.root)
    result = Review(label, head.branch, head.commit, work.task.prompt if work.task else None)
    if changeset is None:
        result.verification = verification
        return result
    intent = next(iter(load_intents(inside.ledger, [changeset.intent_id])), None)
    result.verification = verification or work_state(inside.ledger, intent, str(work.root)).verification
    return _complete(inside, result, changeset, work.task, is_clean=not WorktreeState(inside).uncommitted, run=run)


def _complete(
    workspace: Workspace, result: Review, changeset: Changeset, task: Task | None, *, is_clean: bool, run: bool
) -> Review:
    ledger, verification = workspace.ledger, result.verification
    result.base, result.status = changeset.base_ref, changeset.status
    for intent in load_intents(ledger, [changeset.intent_id]):
        if not (result.prompt or intent.inferred):
            result.prompt = intent.summary
        result.conflicts = with_parties(ledger, open_conflicts_of(ledger, intent.id)[:MAX_LISTED])
        result.landing_failure = None if changeset.status in LANDED else last_failure_of_intent(ledger, intent.id)
    if verification:
        saw_other_content = {"uncommitted-changes", "changed-during-run"}.intersection(verification.reasons)
        result.current = is_clean and verification.commit == result.commit and not saw_other_content
        at_landing, approved = found_at_landing(ledger, verification), find_approved(workspace, verification)
        result.changed_tests = verification.changed_tests + at_landing
        result.unapproved_tests = approved.missing(blocking_tests(verification) + at_landing)
        result.approval_reason = approved.reason if result.changed_tests else None
        result.new_tests = new_tests(workspace, verification, run=run and result.current)
    if result.base:
        _describe_diff(workspace, result, result.base)
    if result.status not in LANDED:
        for item in Overview(workspace).worktrees:
            if (item.branch, item.facts.commit) == (result.branch, result.commit):
                result.branch_conflicts = list(branch_conflicts(item.facts))
        result.next_step = _next_step(result, changeset.worktree, _land_command(workspace, result.name, task))
    return result


def _describe_diff(workspace: Workspace, result: Review, base: str) -> None:
    repo, commit = workspace.repo, result.commit
    result.commit_count = len(commits_between(repo, base, commit))
    result.commits = repo.subjects(base, commit, _MAX_COMMITS)
    result.files = diffstat(repo, base, commit)
    changes = changes_between(repo, base, commit)
    tests, support = find_changes(workspace, active_registry(workspace).registry, base, commit)
    suite = {*tests.files, *support.files}
    suite |= {test.file for test in result.changed_tests if test.file}
    test_files = [each for each in changes if each.path in suite]
    result.test_diffs, result.test_diffs_omitted = diff_test_files(repo, base, commit, test_files, result.changed_tests)
    if not result.new_tests and not any(each.new and is_test_file(each.path) for each in test_files):
        result.untested_sources = [path for path, _, new in changes if new and is_source(path) and path not in suite]
    result.suppressions = new_suppressions(repo, changes)


def _land_command(workspace: Workspace, name: str, task: Task | None) -> str:
    if landing_mode(workspace) == "manual":
        return Command("land", name).line  # for a person, so never a tool
    return shlex.join(["foremerge", "merge", name]) if task else Command("land", name).hint()


def _next_step(result: Review, worktree: str, land: str) -> str | None:
    verification = result.verification
    if verification is None or not result.current:
        return for_worktree(worktree, VERIFY.hint("Commit any changes, and {run} in its worktree."))
    if set(verification.reasons) - {"tests-changed"} == {"protected-path"} and not verification.passed:
        flags = "--allow-protected --allow-test-changes" if result.unapproved_tests else "--allow-protected"
        return f'If the change to protected files is wanted, a person runs: {land} {flags} --override-reason "..."'
    if set(verification.reasons) - {"tests-changed"} and not verification.passed:
        step = verification.concluded(set(verification.reasons)).next_step  # a stored hint names no tool
        return step and for_worktree(worktree, step)
    if result.unapproved_tests and verification.policy != "advisory":
        return f"A person approves the changed tests in a terminal: foremerge review {shlex.quote(result.name)}"
    if any(conflict.severity == "HIGH" for conflict in result.conflicts):
        return fill("Resolve the HIGH conflicts, then land it: {land}", land=land)
    if result.landing_failure and result.status == "ACCEPTED" and result.landing_failure.reason != "tests-changed":
        return fill("Fix what stopped the last landing, then land it: {land}", land=land)
    if result.branch_conflicts:
        first = result.branch_conflicts[0]
        return f"{first.detail} Run `{first.command}`." if first.command else first.detail
    return fill("Land it: {land}", land=land)

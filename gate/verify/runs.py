"""Starts the runs of one verification: in the worktree, and on other trees in the clean checkout."""

from collections.abc import Callable, Sequence

from checks.config.registry import Check, Registry
from gate.git.snapshots.snapshot import Snapshot
from gate.progress import Labelled
from gate.verify.checkout_run import CheckoutRun
from gate.verify.reuse import Options
from gate.verify.stored_results import TreeResult, load_result
from gate.verify.worktree_state import WorktreeState
from gate.workspace import Workspace


class Runs:
    def __init__(
        self,
        workspace: Workspace,
        registry: Registry,
        commit: str,
        verification_id: str,
        starting: Callable[[], None] = lambda: None,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        """`commit` is the candidate. `starting` is called before anything slow begins.

        `meanwhile` is for work that can overlap the candidate's checks. It is called any number of times, or never.
        """
        self.workspace, self.registry = workspace, registry
        self._commit, self._id, self._starting, self._meanwhile = commit, verification_id, starting, meanwhile
        self.latest: CheckoutRun | None = None
        """The last run on the candidate itself, even if it was interrupted."""

    def in_worktree(self, snapshot: Snapshot, options: Options, protected: Sequence[str]) -> CheckoutRun:
        state = WorktreeState(self.workspace, snapshot)
        run = self.latest = CheckoutRun(self.workspace, state, self.registry, options, protected)
        if run.has_work:
            self._starting()
        run.run(self._id, self._meanwhile)
        if (doubtful := run.doubtful()) and run.state.is_commit_intact:
            run.defer_to(self.in_clean_checkout(self._commit, options._replace(names=doubtful)))
        return run

    def in_clean_checkout(self, commit: str, options: Options, label: str | None = None) -> CheckoutRun:
        """Run checks on `commit`. `options.clean` marks the candidate's main run. `label` names any other tree."""
        from gate.verify.clean.clean_checkout import clean_checkout

        workspace = self.workspace.with_trunk(self.workspace.trunk)
        if label:
            workspace.progress = Labelled(workspace.progress, label)
        self._starting()
        with clean_checkout(workspace, commit, self.registry) as (clean, state, diagnosis):
            run = CheckoutRun(clean, state, self.registry, options._replace(clean=True), of_every_check=diagnosis)
            if options.clean:
                self.latest = run
            run.run(self._id, self._meanwhile)
        return run

    def results_on(
        self, revision: str, checks: Sequence[Check], label: str, *, clean_only: bool = False, fresh: bool = False
    ) -> dict[str, TreeResult]:
        """Return each check's result on a commit or a tree. Only the checks with no stored result are run."""
        if not checks:
            return {}
        repo, cache = self.workspace.repo, self.workspace.cache
        tree = self.tree_of(revision)
        stored = {
            each.name: None if fresh else load_result(cache, tree, each, clean_only=clean_only) for each in checks
        }
        results = {name: result for name, result in stored.items() if result}
        if missing := [check for check in checks if check.name not in results]:
            from gate.git.commits import write_scratch_commit

            commit = write_scratch_commit(repo, tree, [self._commit]) if tree == revision else revision
            options = Options([check.name for check in missing], fresh=fresh, keep_going=True)
            run = self.in_clean_checkout(commit, options, label)
            results |= {check.name: run.tree_result(check) for check in missing}
        return results

    def tree_of(self, revision: str) -> str:
        """`revision` is a full object id."""
        return (
            self.workspace.cache.remember(("tree of", revision), lambda: self.workspace.repo.resolve(revision, "tree"))
            or ""
        )

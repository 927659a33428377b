"""Gets the results of some checks in one checkout: diagnoses it, reuses passes, and runs the rest."""

import os
from collections.abc import Callable, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from checks.config.registry import Check, Registry, format_command
from checks.doctor.diagnosis import Diagnosis, diagnose
from checks.findings import Finding, lacked_a_port
from checks.results.report import Report
from checks.tracing.records import Doubt
from gate.git.snapshots.content import Content
from gate.verify.cache_keys import compute_cache_keys
from gate.verify.reuse import Options, Reuse, grouped
from gate.verify.stored_results import TreeResult, save_result
from gate.verify.traced_passes import TracedPasses
from gate.verify.verdicts import CheckResult, Reason
from gate.verify.worktree_state import WorktreeState
from gate.workspace import Workspace

if TYPE_CHECKING:
    from gate.verify.observer import Observer

_WHY_NOT_RUN: dict[Reason, str] = {"not-ready": "not ready", "no-tests-ran": "no tests ran"}


class CheckoutRun:
    def __init__(
        self,
        workspace: Workspace,
        state: WorktreeState,
        registry: Registry,
        options: Options,
        protected: Sequence[str] = (),
        of_every_check: Diagnosis | None = None,
    ) -> None:
        """Diagnose the checkout and look for passes.

        `protected` has patterns that count whatever `inputs` says. `of_every_check` is a diagnosis of `state`.
        """
        self._workspace, self._registry, self._options = workspace, registry, options
        self.checks = registry.with_predecessors(options.names)
        self.state, checkout = state, state.checkout
        known = of_every_check if len(self.checks) == len(registry.checks) else None
        self.diagnosis = known or diagnose(checkout, registry, self.checks, os.environ)
        self.results = {each.name: CheckResult(each.name, command=format_command(each.command)) for each in self.checks}
        self._findings = list(self.diagnosis.findings)
        self._not_run: dict[str, Reason] = {}
        for check in self.checks:
            if self.diagnosis.blocks(check.name) or not self._not_run.keys().isdisjoint(check.after):
                self._not_run[check.name] = "not-ready"
        ready = [check for check in self.checks if check.name not in self._not_run]

        self.content = Content(state.snapshot, state.uncommitted, workspace.cache)
        contexts = [self.diagnosis.contexts[check.name] for check in ready]
        always = None if options.clean else list(protected)
        traced = TracedPasses(workspace, state, self.content.tree, clean=options.clean)
        self._reuse = Reuse(
            workspace, lambda: compute_cache_keys(checkout, contexts, self.content, always), traced, options
        )
        self._groups = [group for group in grouped(ready) if self._reuse.apply(group, self.results, whole=True)]
        self._reports: dict[str, Report | None] = {}
        self.doubts: dict[str, Doubt] = {}
        """Why a check's result here cannot be trusted."""
        self._observer: Observer | None = None
        self._decider: CheckoutRun | None = None

    @property
    def has_work(self) -> bool:
        """Whether a check has to run."""
        return bool(self._groups)

    def run(self, verification_id: str, meanwhile: Callable[[], None]) -> None:
        """Run the checks that have no pass, and remember each result for this tree. See `Runs` for `meanwhile`."""
        try:
            if self._groups:
                self._schedule(verification_id, meanwhile)
        finally:
            for name, reason in self._not_run.items():
                self.results[name].why = _WHY_NOT_RUN.get(reason, self.results[name].why)
        if self.state.is_sound:
            for check in self.checks:
                result = self.tree_result(check)
                is_cut_short = self._options.fail_fast and result.status != "passed"
                is_interrupted = self._not_run.get(check.name) == "interrupted"
                is_inconclusive = check.name in self.doubtful() or lacked_a_port(self._findings, check.name)
                if not (is_cut_short or is_interrupted or is_inconclusive):
                    save_result(self._workspace.cache, self.content.tree, check, result)

    def doubtful(self) -> list[str]:
        """Return the checks that are in doubt, with those that `after` ties to them."""
        return [
            check.name for group in self._groups if any(each.name in self.doubts for each in group) for check in group
        ]

    def defer_to(self, decider: "CheckoutRun") -> None:
        """Take the results of a run in the clean checkout in place of those in doubt."""
        self._decider = decider
        self.results |= decider.results
        self._not_run = {name: reason for name, reason in self._not_run.items() if name not in decider.results}
        self._findings = [finding for finding in self._findings if finding.check not in decider.results]
        if self._observer and not self.state.is_sound:  # that run has shown which new files are outputs
            self._observer.settle([], is_final=True)

    def scripts(self) -> set[str]:
        """Return the project's files that a traced check's shell or make started."""
        usages = self._reuse.usages | (self._observer.usages if self._observer else {})
        scripts = {script for usage in usages.values() for script in usage.scripts}
        return scripts | self._decider.scripts() if self._decider else scripts

    def tree_result(self, check: Check) -> TreeResult:
        if self._decider and check.name in self._decider.results:
            return self._decider.tree_result(check)
        result, problem = self.results[check.name], ""
        if result.status in ("not-run", "skipped") and self._not_run.get(check.name) != "no-tests-ran":
            blockers = (each for each in self._findings if each.blocking and each.check in (check.name, None))
            problem = next((each.message for each in blockers), result.why or "it did not run")
        report = (self._reuse.reports if result.reused else self._reports).get(check.name)
        return TreeResult(result.status, result.log, report, self._options.clean, problem)

    def reasons(self) -> set[Reason]:
        """Return the reasons, from these results and the checkout's content, why the verdict is not VERIFIED."""
        failures: dict[str, Reason] = {"failed": "check-failed", "timeout": "timeout"}
        failed = {failures[result.status] for result in self.results.values() if result.failed}
        return {
            *failed,
            *self._not_run.values(),
            *self.state.blockers(),
            *(self._decider.reasons() if self._decider else ()),
        }

    def findings(self) -> list[Finding]:
        findings = [*self._findings, *chain(*self.state.blockers().values())]
        if self._options.clean:
            return findings
        for name, doubt in self.doubts.items():
            message, fix = f"The result in this worktree is in doubt, because {doubt.message}", None
            if self._decider:
                message = f"It ran in the clean checkout, because here {doubt.message}"
            if self.results[name].status != "passed" and not doubt.is_foreign:
                fix = (
                    "If the check needs that, commit it, or declare it under [dependencies]. If it is stale, delete it"
                )
            findings.append(Finding("clean-checkout", message, False, name, doubt.path, fix=fix))
        if self._decider:
            findings += [finding for finding in self._decider.findings() if finding not in findings]
        return findings

    def _schedule(self, verification_id: str, meanwhile: Callable[[], None]) -> None:
        from gate.verify.observer import Observer
        from gate.verify.scheduler import CheckScheduler

        observer = self._observer = Observer(
            self._workspace, self.state, self._registry, self.diagnosis.contexts, clean=self._options.clean
        )
        self.doubts = observer.doubts
        if not self.state.uncommitted:  # the clean checkout will decide, so a run here would be wasted
            self.doubts |= {
                each.name: doubt for each in chain(*self._groups) if (doubt := observer.doubt_in_advance(each))
            }
        groups = [group for group in self._groups if group[0].name not in self.doubtful()]
        if not groups:
            return
        scheduler = CheckScheduler(
            self._workspace,
            verification_id,
            self.results,
            self.state,
            self.diagnosis,
            self._reuse,
            observer,
            self.content.tree,
        )
        try:
            scheduler.run(groups, meanwhile)
        finally:
            self._findings += scheduler.findings
            self._not_run |= scheduler.not_run
            self._reports = scheduler.reports

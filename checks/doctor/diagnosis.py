"""Can each check run here, on this checkout's code? Runs no check and changes nothing in the checkout."""

import os
import shlex
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from checks import ecosystems
from checks.commands.analysis import Files, Invocation, analyze_command
from checks.config.registry import Check, Registry, format_command
from checks.context import Exam, Fix, Gap, uncertain
from checks.doctor.dependencies import examine_declared, examine_included, is_installed_by
from checks.doctor.ignored_sources import examine_hidden
from checks.doctor.references import examine_programs, examine_references
from checks.doctor.tracked_paths import examine_layout
from checks.files.checkout import Checkout, is_within
from checks.files.memo import per_index
from checks.findings import Finding
from checks.probe import Probe
from checks.run.environment import check_environment
from checks.setups import Setups
from checks.text import one_line

FIX = "foremerge doctor --fix"
_MAX_SCRIPT_BYTES = 4 << 20


class Diagnosis(NamedTuple):
    probes: dict[str, Probe]
    findings: list[Finding]
    fixable: bool
    """`doctor --fix` has a remedy for a blocking finding, and has not tried it in vain."""
    gaps: list[Gap]
    """What lies behind each finding."""

    def blocks(self, name: str) -> bool:
        return any(finding.blocking and finding.check in (name, None) for finding in self.findings)


def diagnose(checkout: Checkout, registry: Registry, checks: Iterable[Check], caller: Mapping[str, str]) -> Diagnosis:
    files, setups = files_of(checkout), Setups(checkout)
    exams, languages = [], {}
    environments: dict[str, dict[str, str]] = {}  # most checks share one, and each entry costs a walk of its path

    def all_calls() -> list[Invocation]:
        return [
            call
            for each in registry.checks.values()
            for call in analyze_command(each.command, each.cwd, files).invocations
        ]

    for check in checks:
        found = analyze_command(check.command, check.cwd, files)
        if (settings := repr((check.cwd, check.env, check.pass_env))) not in environments:
            environments[settings] = check_environment(check, checkout, caller)
        probe = Probe(check, checkout, dict(environments[settings]), found.invocations, [])
        exams.append(exam := Exam(probe, found, all_calls))
        languages[exam] = _examine_ecosystems(exam)
        examine_references(exam)
    incomplete = examine_layout(checkout, exams)
    unneeded = examine_declared(checkout, registry, exams, setups)
    included, spare = examine_included(checkout, registry, exams)
    examine_hidden(checkout, languages, registry.dependencies, [*included, *setups.products])

    harmless = [*([] if registry.checks else incomplete), *unneeded, *spare]
    placed: list[tuple[str | None, Gap]] = [(None, gap._replace(blocking=False)) for gap in harmless]
    for exam in exams:
        _examine_records(exam, setups)
        if not any(gap.blocking for gap in exam.gaps):
            examine_programs(exam)
        placed += [(exam.check.name, gap) for gap in _settled(exam.gaps, registry, setups)]
    gaps = [gap for _, gap in placed]
    return Diagnosis(
        probes={exam.check.name: exam.probe for exam in exams},
        findings=[_finding(checkout, setups, gap, name) for name, gap in placed],
        fixable=any(gap.blocking and gap.remedy and not setups.survived(gap) for gap in gaps),
        gaps=gaps,
    )


def explain_failure(probe: Probe, exit_code: int | None, output: str, caller: Mapping[str, str]) -> list[Finding]:
    """Likely causes of a failure. A blocking one means that the check could not run, so it has not failed."""
    from checks.doctor.causes import likely_causes

    return likely_causes(probe, exit_code, output, caller)


def files_of(checkout: Checkout) -> Files:
    def read(path: str) -> str | None:
        file = checkout.root / path
        is_script = not is_installed_by(path) and os.path.isfile(file) and file.stat().st_size < _MAX_SCRIPT_BYTES
        return checkout.read_text(path) if is_script else None

    return Files(read, lambda name: per_index(checkout, ("named", name), lambda: list(checkout.tracked.named(name))))


def _examine_ecosystems(exam: Exam) -> list[str]:
    """Returns those that the check uses, or might."""
    reached = ecosystems.reached(exam)
    for name, calls in reached.items():
        before = len(exam.gaps)
        supposed = uncertain(ecosystems.ECOSYSTEMS[name].programs[0], exam.check.cwd)
        ecosystems.load(name).probe(exam, calls or [supposed])
        if not calls:  # a gap that could only make it fail is no reason to stop a check that may not care
            exam.gaps[before:] = [gap for gap in exam.gaps[before:] if gap.misleads]
    return list(reached)


def _examine_records(exam: Exam, setups: Setups) -> None:
    for path, remedy in exam.installs.items():
        if os.path.exists(exam.checkout.root / path) and setups.is_incomplete(path):
            # That explains whatever else is lacking in it.
            exam.gaps = [gap for gap in exam.gaps if gap.aside or not (gap.remedy and gap.remedy.path == path)]
            exam.add(Gap("stale-dependency", path, f"{path} is half installed", remedy()))


def _settled(gaps: list[Gap], registry: Registry, setups: Setups) -> list[Gap]:
    """A declared setup takes the place of the ecosystem's, and each path is reported once for each kind."""
    kept: dict[tuple[str, str], Gap] = {}
    for gap in gaps:
        made = gap.remedy.path if gap.remedy else gap.path
        owners = (each for each in registry.dependencies.values() if each.setup and is_within(made, each.path))
        if owner := next(owners, None):
            gap = gap._replace(remedy=Fix.declared(owner))
        if not (gap.inferred and setups.survived(gap)):
            kept.setdefault((gap.kind, gap.path), gap)
    replaced = {gap.aside for gap in kept.values()}
    return [gap for gap in kept.values() if gap.aside or gap.path not in replaced]


def _finding(checkout: Checkout, setups: Setups, gap: Gap, check: str | None) -> Finding:
    message, fix = gap.message, gap.advice
    if gap.remedy:
        fix = f"{FIX}  # {_described(checkout, gap, gap.remedy)}"
        if setups.survived(gap):
            complaint = setups.records[gap.remedy.path].complaint
            message += f", and {complaint}" if complaint else f", and `{FIX}` did not change that"
            fix = fix if complaint else gap.advice or fix
    return Finding(gap.kind, message, gap.blocking, check, gap.path, str(checkout.root), fix)


def _described(checkout: Checkout, gap: Gap, remedy: Fix) -> str:
    steps = [f"moves {gap.aside} aside"] if gap.aside else []
    if remedy.copy and checkout.in_primary(remedy.path):
        steps.append(f"copies {remedy.path} from {checkout.primary}")
    elif remedy.setup:
        folder = "" if remedy.cwd == "." else f"cd {shlex.quote(remedy.cwd)} && "
        steps.append(f"runs: {folder}{one_line(format_command(remedy.setup))}")
    return " and ".join(steps)

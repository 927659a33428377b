"""Decides whether each check can run here, on this checkout's code. Runs no check and changes no file."""

import os
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from checks.commands.analysis import Files, Invocation, analyze_command
from checks.config.registry import Check, Registry, format_command
from checks.context import CheckContext, uncertain
from checks.doctor.dependencies import (
    examine_declared,
    examine_included,
    examine_layout,
    examine_sources,
    is_installed_by,
)
from checks.doctor.ignored_sources import examine_ignored_sources
from checks.doctor.pipes import examine_hidden_failures
from checks.doctor.references import examine_programs, examine_references
from checks.doctor.tool_caches import bypass_result_caches
from checks.ecosystem_catalog import ECOSYSTEMS
from checks.ecosystems.usage import calls_by_ecosystem, load_ecosystem
from checks.files.checkout import Checkout, is_within
from checks.files.memo import per_paths
from checks.findings import Finding, Fix, blocker
from checks.hints import DOCTOR_FIX
from checks.resources.lifecycle import examine_setup
from checks.resources.variables import resource_variables
from checks.run.environment import check_environment
from checks.setups import Setups
from checks.text import one_line

_MAX_SCRIPT_BYTES = 4 << 20


class Diagnosis(NamedTuple):
    contexts: dict[str, CheckContext]
    findings: list[Finding]
    fixable: bool
    """`doctor --fix` has a fix for a blocking finding, and has not already tried it without success."""

    def blocks(self, name: str) -> bool:
        return any(finding.blocking and finding.check in (name, None) for finding in self.findings)


def diagnose(checkout: Checkout, registry: Registry, checks: Iterable[Check], caller: Mapping[str, str]) -> Diagnosis:
    files, setups = _files_of(checkout), Setups(checkout)
    contexts, languages = [], {}
    resources = resource_variables(checkout, registry.worktree)
    not_set_up = examine_setup(checkout, registry, setups)
    environments: dict[str, dict[str, str]] = {}  # most checks share one, and each is slow to build

    def all_calls() -> list[Invocation]:
        analyses = (analyze_command(each.command, each.cwd, files) for each in registry.checks.values())
        return [call for analysis in analyses for call in analysis.invocations]

    for check in checks:
        found = analyze_command(check.command, check.cwd, files)
        if (settings := repr((check.cwd, check.env, check.pass_env))) not in environments:
            environments[settings] = check_environment(check, checkout, caller, resources)
        context = CheckContext(check, registry, checkout, dict(environments[settings]), found, all_calls, resources)
        contexts.append(context)
        used = _examine_ecosystems(context)
        languages[context] = list(used)
        _examine_toolchains(context, used)
        bypass_result_caches(context, files)
        examine_references(context)
        examine_hidden_failures(context, files)
    incomplete = examine_layout(checkout, contexts)
    unneeded = examine_declared(checkout, registry, contexts, setups)
    included, uncopied = examine_included(checkout, registry, contexts)
    examine_ignored_sources(checkout, languages, registry.dependencies, [*included, *setups.products])

    harmless = [*([] if registry.checks else [*incomplete, *not_set_up]), *unneeded, *uncopied]
    findings = [_finalize(checkout, setups, replace(finding, blocking=False)) for finding in harmless]
    for context in contexts:
        examine_sources(context, setups)
        for path, fix in context.installs.items():
            if os.path.exists(checkout.root / path) and setups.is_incomplete(path):
                # The unfinished setup explains every other finding about this install.
                context.findings = [each for each in context.findings if each.aside or each.fixed_path != path]
                context.add(blocker("stale-dependency", path, f"{path} is half installed", fix()))
        if not any(finding.blocking for finding in context.findings):
            examine_programs(context)
        context.findings += not_set_up
        for finding in _deduplicate(context.findings, registry, setups):
            findings.append(_finalize(checkout, setups, replace(finding, check=context.check.name)))
    fixable = any(finding.blocking and finding.auto_fix and not finding.fix_failure for finding in findings)
    return Diagnosis({context.check.name: context for context in contexts}, findings, fixable)


def explain_failure(
    context: CheckContext, exit_code: int | None, output: str, caller: Mapping[str, str]
) -> list[Finding]:
    """Return the likely causes of a failure. A blocking one means that the check did not fail but could not run."""
    from checks.doctor.causes import likely_causes
    from checks.doctor.tool_failures import tool_failures

    if found := [replace(each, check=context.check.name) for each in tool_failures(context, output)]:
        return found
    return likely_causes(context, exit_code, output, caller)


def _files_of(checkout: Checkout) -> Files:
    def read(path: str) -> str | None:
        file = checkout.root / path
        is_script = not is_installed_by(path) and os.path.isfile(file) and file.stat().st_size < _MAX_SCRIPT_BYTES
        text = checkout.read_text(path) if is_script else None
        if text and ".env" in file.name and any(is_within(path, each) for each in checkout.ignored):
            from checks.run.secret_values import without_secrets

            return without_secrets(text)  # a check sources it, and parsed scripts are cached on disk
        return text

    def named(name: str) -> list[str]:
        return per_paths(checkout, ("named", name), lambda: list(checkout.tracked.named(name)))

    return Files(read, named, checkout.cache)


def _examine_ecosystems(context: CheckContext) -> dict[str, list[Invocation]]:
    """Diagnose each ecosystem that the check uses or might use, and return the calls of each."""
    used = calls_by_ecosystem(context)
    for name, calls in used.items():
        before = len(context.findings)
        assumed = uncertain(ECOSYSTEMS[name].programs[0], context.check.cwd)
        load_ecosystem(name).diagnose(context, calls or [assumed])
        if not calls:  # the check may not use this ecosystem, so block it only if it could pass wrongly
            context.findings[before:] = [finding for finding in context.findings[before:] if finding.misleads]
    return used


def _examine_toolchains(context: CheckContext, used: dict[str, list[Invocation]]) -> None:
    """Diagnose trust and then versions. Each module is imported only if it applies, to keep start-up fast."""
    if "shims" in context.env["PATH"] or any(call.program in ("direnv", "mise") for call in context.invocations):
        from checks.toolchains.trust import examine_trust

        if examine_trust(context):
            return  # without that trust, a shim cannot select a version
    if used.get("node") or used.get("python"):
        from checks.toolchains.versions import examine_versions

        examine_versions(context, used)


def _deduplicate(findings: list[Finding], registry: Registry, setups: Setups) -> list[Finding]:
    """Report each path once per kind, and prefer a declared setup to the ecosystem's."""
    kept: dict[tuple[str, str | None], Finding] = {}
    for finding in findings:
        made = finding.fixed_path or str(finding.path)
        owners = (each for each in registry.dependencies.values() if each.setup and is_within(made, each.path))
        if owner := next(owners, None):
            finding = replace(finding, auto_fix=Fix.declared(owner))
        if not (finding.inferred and setups.survived(finding)):
            kept.setdefault((finding.kind, finding.path), finding)
    replaced = {finding.aside for finding in kept.values()}
    return [finding for finding in kept.values() if finding.aside or finding.path not in replaced]


def _finalize(checkout: Checkout, setups: Setups, finding: Finding) -> Finding:
    """Add the worktree, the `doctor --fix` hint, and the result of any earlier attempt at the fix."""
    finding = replace(finding, worktree=str(checkout.root))
    if not finding.auto_fix:
        return finding
    fix = finding.auto_fix
    steps = [f"moves {finding.aside} aside"] if finding.aside else []
    if fix.copy and checkout.in_primary(fix.path):
        steps.append(f"copies {fix.path} from {checkout.primary}")
    elif fix.setup:
        folder = "" if fix.cwd == "." else f"cd {shlex.quote(fix.cwd)} && "
        steps.append(f"runs: {folder}{one_line(format_command(fix.setup))}")
    hint: str = DOCTOR_FIX.hint("{line}  # {steps}", steps=" and ".join(steps))
    if not setups.survived(finding):
        return replace(finding, fix=hint)
    failure = setups.records[finding.auto_fix.path].error
    if not failure:
        failure = f"`{DOCTOR_FIX.line}` did not change that"
        hint = finding.fix or hint
    return replace(finding, message=f"{finding.cause}, and {failure}", fix=hint, fix_failure=failure)

"""Can each check run here, on this checkout's code? Runs no check and changes nothing."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from checks.checkout import Checkout
from checks.commands import Files, reach
from checks.environment import check_environment, withheld_variables
from checks.findings import Finding
from checks.probe import Installed, Probe
from checks.registry import Check, Registry, argv_of
from checks.text import some

FIX = "foremerge doctor --fix"


class Diagnosis(NamedTuple):
    probes: dict[str, Probe]
    findings: list[Finding]
    fixable: bool
    """`doctor --fix` has a remedy for a blocking finding, and has not tried it in vain."""

    def blocks(self, name: str) -> bool:
        return any(finding.blocking and finding.check in (name, None) for finding in self.findings)


def diagnose(checkout: Checkout, registry: Registry, checks: Iterable[Check], caller: Mapping[str, str]) -> Diagnosis:
    files = Files(checkout.read_text, checkout.tracked.named)
    probes = {}
    findings: list[Finding] = []
    for check in checks:
        probe = probes[check.name] = Probe(
            check,
            checkout,
            check_environment(check, checkout, caller),
            reach(check.command, check.cwd, files).invocations,
            [Installed(checkout.root / dependency.path) for dependency in registry.needs_of(check)],
        )
        findings += list(_missing_dependencies(probe, registry)) or _missing_programs(probe)
    for finding in findings:
        finding.worktree = str(checkout.root)
    return Diagnosis(probes, findings, any(finding.fix == FIX for finding in findings))


def explain_failure(probe: Probe, exit_code: int | None, output: str, caller: Mapping[str, str]) -> list[Finding]:
    """Likely causes of a failure. A blocking one means that the check could not run, so it has not failed."""
    if withheld := withheld_variables(output, probe.env, caller):
        message = f"The output names {some(withheld)}, which is set here but is not passed to checks"
        fix = f"Add it to pass_env of checks.{probe.check.name} in the trunk's foremerge.toml"
        return [Finding("withheld-variable", message, check=probe.check.name, fix=fix)]
    return []


def _missing_dependencies(probe: Probe, registry: Registry) -> Iterator[Finding]:
    for dependency in registry.needs_of(probe.check):
        if not (probe.checkout.root / dependency.path).exists():
            fix = FIX if dependency.setup or dependency.copy else f"Create {dependency.path}"
            message = f"{dependency.path} is missing"
            yield Finding("missing-dependency", message, True, probe.check.name, dependency.path, fix=fix)


def _missing_programs(probe: Probe) -> Iterator[Finding]:
    first = argv_of(probe.check.command)[0]
    for call in probe.invocations:
        program = call.argv[0]
        may_be_built = "/" in program and (probe.check.after or program != first)
        if call.certain and not may_be_built and not probe.which(call):
            message = f"{program} is not on the check's PATH, or is not executable"
            yield Finding("missing-program", message, True, probe.check.name, program, fix=f"Install {program}")

"""Findings as text."""

from collections import Counter

from checks.findings import Finding
from checks.hints import for_worktree, is_elsewhere
from checks.text import format_list
from gate.cli.console import Console, Styled

_MAX_OF_A_KIND = 8


def show_findings(console: Console, findings: list[Finding], worktree: str | None) -> None:
    """Show one entry for each cause, however many checks it affects. Blockers come first."""
    fix_label = f"  fix, in {worktree}:" if is_elsewhere(worktree) else "  fix:"
    causes: dict[tuple[str, str], list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: not finding.blocking):
        causes.setdefault((finding.kind, finding.message), []).append(finding)
    seen: Counter[str] = Counter()
    for (kind, message), same in causes.items():
        seen[kind] += 1
        if seen[kind] > _MAX_OF_A_KIND:
            continue
        first, _, rest = for_worktree(worktree, message).partition("\n")
        checks = format_list([finding.check for finding in same if finding.check])
        label = Styled(f"{kind}:", "yellow" if same[0].blocking else "cyan")
        console.say(label, first, Styled(checks and f"(affects {checks})", "dim"))
        if rest:
            console.quote(rest.rstrip(), "  | ")
        if same[0].fix:
            console.say(Styled(fix_label, "dim"), for_worktree(worktree, same[0].fix))
    for kind, total in seen.items():
        if total > _MAX_OF_A_KIND:
            console.say(Styled(f"{kind}: and {total - _MAX_OF_A_KIND} more; --json lists them", "dim"))

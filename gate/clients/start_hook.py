"""The start hook: diagnoses the agent's worktree, which the client may have just made, and says what to run."""

from gate.doctor.doctor import doctor
from gate.registry import active_registry
from gate.workspace import Workspace

_MAX_FINDINGS = 5


def start_context(workspace: Workspace) -> str | None:
    """Return what an agent needs to know about this worktree. Nothing is installed, and no check is run."""
    if not active_registry(workspace).registry.checks:
        return None
    lines = [
        f"The foremerge gate checks the work in {workspace.repo.root}. Pass that path as `worktree` to its tools.",
        "Before you say that a change is done, commit it and run `foremerge verify` until it says VERIFIED.",
    ]
    problems = {}
    for finding in doctor(workspace).findings:
        if finding.blocking:
            problems[finding.message.partition("\n")[0]] = finding.fix or "foremerge doctor"
    if problems:
        lines.append("This worktree is not ready for the checks:")
        lines += [f"- {problem}. Fix: {fix}" for problem, fix in list(problems.items())[:_MAX_FINDINGS]]
    return "\n".join(lines)

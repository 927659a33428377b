"""The stop hook: keeps an agent from saying "done" over work that fails, a few times at most."""

from gate.clients.hook_event import HookEvent
from gate.git.snapshots.content import Content
from gate.registry import active_registry
from gate.verify.reuse import Options
from gate.verify.verdicts import Verification
from gate.verify.verify import verify
from gate.verify.worktree_state import WorktreeState
from gate.workspace import Workspace

MAX_BLOCKS = 3
_SESSIONS_REMEMBERED = 20


def blocking_verification(workspace: Workspace, event: HookEvent) -> Verification | None:
    """Return the verification that blocks the agent from stopping, or None."""
    repo = workspace.repo
    if event.was_aborted or not active_registry(workspace).registry.checks:
        return None
    state = WorktreeState(workspace)
    snapshot, uncommitted = state.snapshot, state.uncommitted
    base = workspace.trunk.upstream_commit if snapshot.head.branch == workspace.trunk.name else workspace.trunk.commit
    if not uncommitted and (base is None or repo.is_ancestor(snapshot.head.commit, base)):
        return None

    content = Content(snapshot, uncommitted, workspace.cache).whole()
    sessions: dict[str, tuple[str, int]] = repo.state.get("stop-hook") or {}
    seen, blocks = sessions.pop(event.session, ("", 0))
    if event.ends_a_new_turn and content != seen:
        blocks = 0
    verification = verify(workspace, Options(fail_fast=True)) if blocks < MAX_BLOCKS else None
    if verification and (has_failed(verification) or _report_changed_tests(workspace, event, verification)):
        blocks += 1
    elif verification and _agent_can_fix(verification) and not blocks:
        blocks = 1  # reported once: unlike a failure, it may be what the user asked for
    else:
        blocks = 0 if verification and verification.passed else blocks
        verification = None
    repo.state.put("stop-hook", dict([*sessions.items(), (event.session, (content, blocks))][-_SESSIONS_REMEMBERED:]))
    # A count that could not be saved would never reach the cap.
    return verification if (repo.state.get("stop-hook") or {}).get(event.session) == (content, blocks) else None


def has_failed(verification: Verification) -> bool:
    """Whether the work fails in a way that is the agent's to fix."""
    if "no-tests-ran" in verification.reasons:
        return True
    return verification.verdict == "FAILED" and not verification.fails_only_on_trunk


def _report_changed_tests(workspace: Workspace, event: HookEvent, verification: Verification) -> bool:
    """Return whether there are unapproved changed tests that this session has not been told of, and remember them."""
    if "tests-changed" not in verification.reasons:
        return False
    from gate.accept.approvals import find_approved

    unapproved = find_approved(workspace, verification).missing(verification.changed_tests)
    changed = {f"{test.check} {test.id}" for test in unapproved}
    sessions: dict[str, list[str]] = workspace.repo.state.get("stop-hook-tests") or {}
    reported = set(sessions.pop(event.session, ()))
    sessions[event.session] = sorted(reported | changed)
    workspace.repo.state.put("stop-hook-tests", dict(list(sessions.items())[-_SESSIONS_REMEMBERED:]))
    return not changed <= reported


def _agent_can_fix(verification: Verification) -> bool:
    return "protected-path" in verification.reasons or ("not-ready" in verification.reasons and verification.fixable)

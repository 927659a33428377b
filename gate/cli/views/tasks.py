"""Tasks and their worktrees as text."""

from checks.text import count
from gate.cli.console import Console, Styled
from gate.cli.views.findings import show_findings
from gate.cli.views.landing import show_landing
from gate.cli.views.plans import show_conflicts
from gate.landing.land import Report
from gate.tasks.cleanup import Cleanup, CleanupResult
from gate.tasks.merge import Merge
from gate.tasks.run import TaskRun
from gate.tasks.sync import Synced

_MAX_CONFLICTS = 10


def show_opening(console: Console, run: TaskRun) -> None:
    show_findings(console, run.findings)
    show_conflicts(console, run.conflicts[:_MAX_CONFLICTS])
    _show_notes(console, run.notes)
    state = Styled("Ready", "green") if run.ready else Styled("Not ready", "yellow")
    console.say(state, run.worktree, Styled(f"({run.branch}, bound for {run.parent})", "dim"))


def show_run(console: Console, run: TaskRun) -> None:
    """Where an agent ran, the opening was shown before it."""
    if run.merge:
        show_merge(console, run.merge)
        return
    if run.agent_exit_code is None:
        show_opening(console, run)
    else:
        console.say(Styled("Not merged:", "yellow"), f"{run.not_merged or 'as you asked'}.")
        console.say("The worktree stays:", run.worktree)
    _show_next(console, run.next_step)


def show_merge(console: Console, merge: Merge) -> None:
    show_landing(console, Report(merge.results, message="nothing to land"))
    _show_notes(console, merge.notes)
    if merge.cleanup:
        _show_tidied(console, merge.cleanup)
    else:
        console.say("The worktree stays:", merge.worktree)
    _show_next(console, merge.next_step)


def show_synced(console: Console, synced: Synced) -> None:
    show_findings(console, synced.findings)
    if synced.behind or synced.left_out:
        moved = Styled(f"({synced.before[:8]} is now {synced.after[:8]})", "dim")
        news = f"{count(synced.behind, 'new commit')} of " if synced.behind else ""
        console.say(f"Rebased {synced.branch} on {news}{synced.parent}", moved)
    else:
        console.say(f"{synced.branch} is up to date with {synced.parent}.")
    if synced.left_out:
        console.say(
            f"Left out {count(synced.left_out, 'commit')} that had landed, or that {synced.parent} no longer has."
        )
    _show_notes(console, [synced.note] if synced.note else [])


def show_cleanup(console: Console, cleanup: Cleanup) -> None:
    for each in sorted(cleanup.results, key=lambda each: each.action != "kept"):
        _show_tidied(console, each, dry_run=cleanup.dry_run)
    if not cleanup.results:
        console.say("There is nothing to clean up.")


def _show_tidied(console: Console, tidied: CleanupResult, *, dry_run: bool = False) -> None:
    if tidied.action == "kept":
        console.say(Styled("Kept", "yellow"), tidied.worktree)
        for reason in tidied.reasons:
            console.say(" ", Styled(f"{reason.kind}:", "dim"), reason.message)
        return
    done, planned = ("Removed", "Would remove") if tidied.action == "removed" else ("Forgot", "Would forget")
    remarks = ["its folder is gone"] * (tidied.action == "forgotten") + ["its branch stays"] * tidied.branch_remains
    remark = Styled(f"({'; '.join(remarks)})" if remarks else "", "dim")
    console.say(Styled(planned if dry_run else done, "green"), tidied.worktree, remark)


def _show_notes(console: Console, notes: list[str]) -> None:
    for note in notes:
        console.say(Styled("Note:", "yellow"), note)


def _show_next(console: Console, step: str | None) -> None:
    if step:
        console.say(Styled("Next:", "bold"), step)

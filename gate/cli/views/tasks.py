"""Tasks and their worktrees as text."""

import shlex

from checks.text import count
from gate.cli.console import Console, Styled
from gate.cli.views.findings import show_findings
from gate.cli.views.intents import show_conflicts
from gate.cli.views.landing import show_landing
from gate.landing.land import Report
from gate.tasks.bulk import Bulk
from gate.tasks.cleanup import Cleanup, CleanupResult
from gate.tasks.drop import Dropped
from gate.tasks.merge import MergeResult
from gate.tasks.run import TaskRun
from gate.tasks.sync import Synced

_MAX_CONFLICTS = 10


def show_opening(console: Console, run: TaskRun) -> None:
    show_findings(console, run.findings, run.worktree)
    show_conflicts(console, run.conflicts[:_MAX_CONFLICTS])
    console.notes(*run.notes)
    state = Styled("Ready", "green") if run.ready else Styled("Not ready", "yellow")
    console.say(state, run.worktree, Styled(f"({run.branch}, targets {run.parent})", "dim"))


def show_run(console: Console, run: TaskRun) -> None:
    """Show how a task ended. If an agent ran, `show_opening` was called before it started."""
    console.notes(run.primary_changes)
    if run.merge:
        show_merge(console, run.merge)
        return
    if run.agent_exit_code is None:
        show_opening(console, run)
    else:
        console.say(Styled("Not merged:", "yellow"), f"{run.not_merged or '--no-merge was given'}.")
        console.say("Kept the worktree:", run.worktree)
    console.next_step(run.next_step)


def show_merge(console: Console, merge: MergeResult) -> None:
    show_landing(console, Report(merge.results, message="nothing to land"))
    console.notes(*merge.notes)
    if merge.cleanup:
        _show_removal(console, merge.cleanup)
    else:
        console.say("Kept the worktree:", merge.worktree)
    console.next_step(merge.next_step)


def show_merges(console: Console, outcome: Bulk[MergeResult]) -> None:
    if results := [result for merge in outcome.results for result in merge.results]:
        show_landing(console, Report(results))
    for merge in outcome.results:
        console.notes(*merge.notes)
        if merge.cleanup:
            _show_removal(console, merge.cleanup)
    _show_skipped_and_refused(console, outcome)
    for step in dict.fromkeys(merge.next_step for merge in outcome.results):
        console.next_step(step)


def show_syncs(console: Console, outcome: Bulk[Synced]) -> None:
    for synced in outcome.results:
        show_synced(console, synced)
    _show_skipped_and_refused(console, outcome)


def _show_skipped_and_refused(console: Console, outcome: Bulk[MergeResult] | Bulk[Synced]) -> None:
    for each in outcome.skipped:
        console.say(Styled(f"Skipped {each.task}: {each.message}.", "dim"))
    for each in outcome.refused:
        console.say(Styled("REFUSED", "red"), each.task)
        console.quote("\n".join(filter(None, (each.message, each.hint))), "  ")
    if not (outcome.results or outcome.skipped or outcome.refused):
        console.say("There are no tasks.")


def show_dropped(console: Console, dropped: Dropped) -> None:
    remark = "(its branch is kept)" if dropped.branch_remains else ""
    console.say(Styled("Dropped", "green"), f"{dropped.task}, and removed {dropped.worktree}", Styled(remark, "dim"))
    if dropped.ref:
        name = dropped.ref.rpartition("/")[2]
        folder = f"{dropped.worktree}{name.removeprefix(dropped.task)}-recovered"
        restore = shlex.join(["git", "worktree", "add", "-b", f"recovered/{name}", folder, dropped.ref])
        console.say("To get its commits and uncommitted files back:", restore)
    if dropped.saved:
        console.say("Its ignored files are saved in", dropped.saved)


def show_synced(console: Console, synced: Synced) -> None:
    show_findings(console, synced.findings, synced.worktree)
    if synced.behind or synced.left_out:
        moved = Styled(f"({synced.before[:8]} is now {synced.after[:8]})", "dim")
        news = f"{count(synced.behind, 'new commit')} of " if synced.behind else ""
        console.say(f"Rebased {synced.branch} on {news}{synced.parent}", moved)
    else:
        console.say(f"{synced.branch} is up to date with {synced.parent}.")
    if synced.left_out:
        console.say(f"Skipped {count(synced.left_out, 'commit')} already landed or no longer in {synced.parent}.")
    console.notes(synced.note)


def show_cleanup(console: Console, cleanup: Cleanup) -> None:
    for each in sorted(cleanup.results, key=lambda each: each.action != "kept"):
        _show_removal(console, each, dry_run=cleanup.dry_run)
    if not cleanup.results:
        console.say("There is nothing to clean up.")


def _show_removal(console: Console, removal: CleanupResult, *, dry_run: bool = False) -> None:
    if removal.action == "kept":
        console.say(Styled("Kept", "yellow"), removal.worktree)
        for reason in removal.reasons:
            console.say(" ", Styled(f"{reason.kind}:", "dim"), reason.message)
        return
    done, planned = ("Removed", "Would remove") if removal.action == "removed" else ("Forgot", "Would forget")
    remarks = {"its folder is gone": removal.action == "forgotten", "its branch is kept": removal.branch_remains}
    text = "; ".join(remark for remark, applies in remarks.items() if applies)
    console.say(Styled(planned if dry_run else done, "green"), removal.worktree, Styled(text and f"({text})", "dim"))
    if removal.saved:
        console.say("Ignored files that may be somebody's work are saved in", removal.saved)

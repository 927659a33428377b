"""The commands for tasks: `task`, `attach`, `merge`, `sync`, `drop` and `cleanup`."""

import sys
from typing import Annotated

from typer import Argument, Option, confirm

from checks.errors import GateError
from checks.text import count
from gate.accept.caller import agent_marker
from gate.accept.policy import Overrides
from gate.cli.console import Console, Styled
from gate.cli.options import (
    NAME_HELP,
    Context,
    DryRun,
    Name,
    OverrideReason,
    Scopes,
    allow_option,
    scopes_from,
    with_overrides,
)
from gate.cli.session import OK, REFUSED, UNVERIFIED, Session
from gate.cli.views import tasks as views
from gate.clients.supported import CLIENTS, ClientName
from gate.tasks.bulk import merge_all, sync_all
from gate.tasks.cleanup import cleanup
from gate.tasks.drop import drop
from gate.tasks.merge import merge
from gate.tasks.run import Launch, TaskRun, attach, start_task
from gate.tasks.sync import sync

_ATTACH_HELP = "The task and a new prompt. Default: this worktree's task."
_AGENT_HELP = f"One of {', '.join(CLIENTS)}. Default: the `agent` setting, or the installed client."
Agent = Annotated[ClientName | None, Option(metavar="CLIENT", help=_AGENT_HELP)]
NoMerge = Annotated[bool, Option("--no-merge", help="Do not merge the work when the agent exits.")]
AllTasks = Annotated[bool, Option("--all", help="Every task whose agent is not running.")]


def task_command(
    ctx: Context,
    words: Annotated[list[str], Argument(metavar="NAME [PROMPT] [-- ARGV...]", help="The new task's name and prompt.")],
    scope: Scopes = None,
    agent: Agent = None,
    no_merge: NoMerge = False,
    no_launch: Annotated[bool, Option("--no-launch", help="Prepare the worktree, but start no agent.")] = False,
    allow_test_changes: Annotated[bool, allow_option("allow_test_changes")] = False,
    override_reason: OverrideReason = None,
) -> None:
    """Start an agent in a new worktree, then merge its work.

    ARGV runs instead of an agent client. In ARGV, {prompt} is replaced by the task's context and PROMPT.
    """
    name, prompt, argv = _split_words(words)
    if name is None:
        raise GateError("USAGE", "The task needs a name, before any `--`", "See `foremerge task --help`.")
    if no_launch and (agent or argv):
        raise GateError("USAGE", "--no-launch starts no agent", f"Later, run: foremerge attach {name} --agent CLIENT")
    if allow_test_changes and override_reason is None:
        override_reason = "Approved when the task was created"
    Overrides(allow_test_changes=allow_test_changes, reason=override_reason).validate()
    how = None if no_launch else _launch_for(ctx.obj, agent, argv, no_merge=no_merge)
    _reply_with_run(ctx.obj, start_task(ctx.obj.workspace, name, prompt, scopes_from(scope), how, override_reason))


def attach_command(
    ctx: Context,
    words: Annotated[list[str] | None, Argument(metavar="[NAME] [PROMPT] [-- ARGV...]", help=_ATTACH_HELP)] = None,
    agent: Agent = None,
    no_merge: NoMerge = False,
) -> None:
    """Restart a task's agent, then merge its work."""
    name, prompt, argv = _split_words(words)
    how = _launch_for(ctx.obj, agent, argv, no_merge=no_merge)
    _reply_with_run(ctx.obj, attach(ctx.obj.workspace, name, prompt, how))


@with_overrides
def merge_command(
    ctx: Context,
    worktree: Name = None,
    all_tasks: AllTasks = False,
    no_cleanup: Annotated[bool, Option("--no-cleanup", help="Keep the worktree and its branch.")] = False,
    into: Annotated[str | None, Option(metavar="BRANCH", help="Land here, and make it the task's parent.")] = None,
    *,
    overrides: Overrides,
) -> None:
    """Accept and land a task, then remove its worktree.

    In manual or pull-request mode, the work is accepted or pushed, and its worktree stays. Exits 4 on a failure.
    """
    ctx.obj.progress.is_brief = True
    if all_tasks:
        if worktree is not None or into is not None or any(overrides):
            raise GateError("USAGE", "--all takes no NAME, --into or override")
        outcome = merge_all(ctx.obj.workspace, cleanup=not no_cleanup)
        succeeded = not outcome.refused and all(each.succeeded for each in outcome.results)
        ctx.obj.reply(outcome, views.show_merges, OK if succeeded else REFUSED)
        return
    merged = merge(ctx.obj.workspace, worktree, cleanup=not no_cleanup, into=into, overrides=overrides)
    ctx.obj.reply(merged, views.show_merge, OK if merged.succeeded else REFUSED)


def sync_command(ctx: Context, worktree: Name = None, all_tasks: AllTasks = False) -> None:
    """Rebase a task on its parent branch.

    The worktree must be clean. On a conflict, nothing changes and the exit code is 4.
    """
    if not all_tasks:
        ctx.obj.reply(sync(ctx.obj.workspace, worktree), views.show_synced)
        return
    if worktree is not None:
        raise GateError("USAGE", "Name a task or pass --all, not both")
    outcome = sync_all(ctx.obj.workspace)
    ctx.obj.reply(outcome, views.show_syncs, REFUSED if outcome.refused else OK)


def drop_command(ctx: Context, name: Annotated[str, Argument(metavar="NAME", help=NAME_HELP)]) -> None:
    """Give up a task, and keep its work recoverable.

    Removes its worktree and branch. Its commits and uncommitted files are saved under refs/foremerge/dropped/.
    """
    ctx.obj.reply(drop(ctx.obj.workspace, name), views.show_dropped)


def cleanup_command(
    ctx: Context,
    dry_run: DryRun = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask for confirmation.")] = False,
) -> None:
    """Remove the worktrees of tasks that have landed."""
    agreed = None
    if ctx.obj.can_ask and not (dry_run or yes):
        plan = cleanup(ctx.obj.workspace, dry_run=True)
        agreed = {each.worktree for each in plan.results if each.action != "kept"}
        views.show_cleanup(Console(sys.stdout), plan)
        if not agreed or not confirm(f"Remove {count(len(agreed), 'worktree')}?", err=True):
            return
    ctx.obj.reply(cleanup(ctx.obj.workspace, dry_run=dry_run, only=agreed), views.show_cleanup)


def _split_words(words: list[str] | None) -> tuple[str | None, str | None, list[str]]:
    """Return the name, the prompt and the command. The parser drops `--`, so its position comes from `sys.argv`."""
    words = words or []
    argv = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    own = words[: len(words) - len(argv)]
    if len(own) > 2:
        raise GateError("USAGE", f"Unexpected argument {own[2][:80]!r}", "Quote the prompt. A command goes after `--`.")
    name, prompt, *_ = *own, None, None
    return name, prompt, argv


def _launch_for(session: Session, client: str | None, argv: list[str], *, no_merge: bool) -> Launch:
    if client and argv:
        raise GateError("USAGE", "Pass --agent or a command after `--`, not both")

    def proceed(run: TaskRun) -> bool:
        session.progress.clear()
        console = Console(sys.stderr)
        views.show_opening(console, run)
        # A full-screen agent would erase the warning before anybody had read it.
        has_warning = not run.ready or any(conflict.severity == "HIGH" for conflict in run.conflicts)
        if has_warning and session.can_ask and not confirm(f"Start {run.agent} anyway?", default=True, err=True):
            return False
        console.say(Styled(f"Starting {run.agent}", "dim"))
        session.progress.is_brief = True  # for the merge that follows
        return True

    def approve_tests(run: TaskRun) -> bool:
        if not session.can_ask or agent_marker():
            return False
        from gate.cli.commands.review import ask_approval
        from gate.reports.review import review

        result = review(session.workspace, run.name, run=True)
        return result.can_be_approved and ask_approval(session, result)

    return Launch(client, argv, not no_merge, session.json, proceed, approve_tests)


def _reply_with_run(session: Session, run: TaskRun) -> None:
    if run.agent_exit_code is None:
        code = OK if run.ready else UNVERIFIED
    else:
        code = REFUSED if run.not_merged or (run.merge and not run.merge.succeeded) else OK
    session.reply(run, views.show_run, code, shown={conflict.id for conflict in run.conflicts})

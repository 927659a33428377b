"""Pull-request mode: pushes accepted work to its own branch and runs `open`. The target never moves."""

import os
import shlex

from checks.config.registry import Command, argv_of, format_command
from checks.errors import GateError
from checks.hints import git_command
from checks.run import process
from checks.secrets import find_secrets
from checks.text import count, format_list
from gate.git import config, history
from gate.git.command import git_environment
from gate.git.commits import read_commits
from gate.git.diffs import merges
from gate.git.git_folder import was_on_branch
from gate.landing import outcomes
from gate.landing.outcomes import ALREADY_INTEGRATED, Failure
from gate.landing.queue import journal, order
from gate.landing.queue.train import AlreadyThere, MergeTrain
from gate.landing.queue.verifier import MergeVerifier
from gate.landing.routes import git_on_branch, rebase_advice
from gate.landing.selection import Routed
from gate.landing.targets import Target, landing_lock
from gate.ledger.changesets import changesets_of_commits, get_changeset
from gate.ledger.landings import Landing, get_landing, has_pull_request
from gate.ledger.statuses import ACCEPTED_OR_LATER
from gate.registry import active_registry
from gate.workspace import Workspace

_OPEN_OUTPUT_BYTES = 2000


def propose(workspace: Workspace, routed: list[Routed], opener: Command | None) -> list[Landing]:
    """Push each changeset for a pull request, unless its target has it already. Return the closed landings."""
    if not routed:
        return []
    with landing_lock(workspace) as lock:
        journal.recover(workspace, lock)
        entries = order.in_order(workspace, (each.draft() for each in routed))
        return [_PullRequest(Target(workspace, each.landing.route, lock), each, opener).propose() for each in entries]


class _PullRequest:
    def __init__(self, target: Target, entry: order.Entry, opener: Command | None) -> None:
        self._target, self._entry, self._opener = target, entry, opener
        self._workspace, self._repo = target.workspace, target.workspace.repo
        self._changeset, self._route = entry.changeset, target.route
        self._notes: list[str] = []

    def propose(self) -> Landing:
        try:
            outcome = self._attempt()
        except GateError as error:
            outcome = Failure.of(error)
        ledger = self._workspace.ledger
        with ledger.transaction():  # the queue must never see this landing open
            changeset = get_changeset(ledger, self._changeset.id)
            landing = outcomes.begin(ledger, changeset, self._route)
            if changeset.status not in ACCEPTED_OR_LATER:
                outcome = Failure("not-ready", f"It became {changeset.status} meanwhile.")
            if isinstance(outcome, Failure):
                outcomes.fail(ledger, landing, outcome)
            elif isinstance(outcome, AlreadyThere):
                outcomes.succeed(ledger, landing, outcome.commit, reason=ALREADY_INTEGRATED, base=outcome.base)
            else:
                outcomes.mark_proposed(ledger, landing, "\n".join(self._notes) or None)
        return get_landing(ledger, landing.id)

    def _attempt(self) -> Failure | AlreadyThere | None:
        """Apply the queue's rules to a draft merge, then push. Return None once the pull request is up to date."""
        tip = self._target.require_tip()
        verifier = MergeVerifier(self._workspace, self._route, tip)
        draft = MergeTrain(self._target, verifier, tip, draft=True).add(self._entry)
        if isinstance(draft, Failure) and draft.reason == "merge-conflict":
            self._notes.append(f"The pull request conflicts with {self._route} in {format_list(draft.paths)}.")
        elif isinstance(draft, Failure | AlreadyThere):
            return draft
        elif not self._repo.is_ancestor(draft.base, tip):
            self._note_squashed_commits(tip, draft.base)
        branch, base = self._changeset.branch, self._changeset.base_ref or tip
        if branch is None or branch in (self._route.target, self._workspace.trunk.name):
            switch = git_command(self._changeset.worktree, "switch", "-c", "BRANCH")
            return Failure("not-ready", f"A pull request needs a branch of its own. Make one: {switch}")
        if not self._repo.is_ancestor(base, tip):
            advice = rebase_advice(self._workspace, self._route, tip, base, self._changeset)
            cause = f"Pushing it would also publish commits below it that {self._route} lacks."
            return Failure("not-ready", f"{cause} {advice}, and land it again.")
        return self._run_landing_checks(verifier, base) or self._push_and_open(branch, tip)

    def _note_squashed_commits(self, tip: str, base: str) -> None:
        """Warn that the host will merge the commits up to `base` again, which the draft merge left out."""
        with merges.sandbox(self._repo) as scratch:
            conflicts = scratch.merge(tip, self._changeset.git_ref).conflicts
        note = f"The pull request repeats commits that {self._route} has already merged"
        if conflicts:
            note += f", so it conflicts in {format_list(conflicts)}"
        advice = rebase_advice(self._workspace, self._route, tip, base, self._changeset)
        self._notes.append(f"{note}. {advice} or `foremerge sync`, and land it again.")

    def _run_landing_checks(self, verifier: MergeVerifier, base: str) -> Failure | None:
        """Verify the commit in the clean checkout, if acceptance left out a check with `stage = "land"`."""
        if not verifier.has_landing_checks:
            return None
        changeset, waivers = self._changeset, self._entry.waivers
        reason = (changeset.override or {}).get("reason")
        verification = verifier.verify(changeset.git_ref, waivers, reason, base=base)
        if verification.verdict == "FAILED" and not waivers.accepts(verification):  # the check may be flaky
            verification = verifier.verify(changeset.git_ref, waivers, reason, base=base)
        if waivers.accepts(verification):
            return None
        unmet = waivers.unmet(verification)
        if failed := [check.name for check in verification.checks if check.failed and check.name in unmet]:
            message = f"{format_list(failed)} fails, so nothing was pushed. Fix it, and land it again."
            return Failure("checks-failed", message, [], verification.id)
        if changed := waivers.unapproved(verification):
            review = shlex.join(["foremerge", "review", self._entry.name])
            message = f"It changes {count(len(changed), 'test')} that nobody has approved. A person can run `{review}`."
            return Failure("tests-changed", message, [], verification.id)
        cause = next((each.message for each in verification.findings if each.blocking), verification.reason)
        return Failure("not-ready", f"It could not be verified, so nothing was pushed: {cause}", [], verification.id)

    def _push_and_open(self, branch: str, tip: str) -> Failure | None:
        commit, remote = self._changeset.git_ref, self._target.remote
        name, theirs = f"{remote.name}/{branch}", remote.fetch(branch)
        if theirs and theirs != commit and self._repo.is_ancestor(commit, theirs):
            self._notes.append(f"{name} also has later commits, up to {theirs[:8]}, which were not verified here.")
        elif theirs and (unseen := self._unseen_commits(branch, theirs, tip)):
            fix = git_on_branch(self._workspace, self._changeset, *self._command_to_take(unseen, branch, theirs, tip))
            return Failure("push-rejected", f"{name} has commits from somebody else. Run `{fix}`, and land it again.")
        elif theirs != commit and (error := remote.replace(branch, theirs, commit)):
            return Failure("push-rejected", f"The push to {name} failed: {error}")
        if self._repo.branch_tip(branch) and not config.get(self._repo, f"branch.{branch}.merge"):
            config.set(self._repo, f"branch.{branch}.remote", remote.name)
            config.set(self._repo, f"branch.{branch}.merge", f"refs/heads/{branch}")
        is_open = theirs is not None and has_pull_request(self._workspace.ledger, self._changeset.intent_id)
        if self._opener and not is_open and (error := self._open(self._opener, branch)):
            command = format_command(self._opener)
            return Failure("integration-error", f"It was pushed to {name}, but `{command}` {error}")
        return None

    def _unseen_commits(self, branch: str, theirs: str, tip: str) -> list[str]:
        """Return the remote branch's commits that a push would lose: this branch never had them, and has no copy."""
        repo, commit = self._repo, self._changeset.git_ref
        only_theirs = history.commits_between(repo, commit, theirs, tip)
        earlier = changesets_of_commits(self._workspace.ledger, only_theirs)
        seen = [each.git_ref for each in earlier if each.branch == branch and each.accepted_commit]
        seen += [each for each in only_theirs if was_on_branch(repo, branch, each)]
        unseen = history.commits_between(repo, commit, theirs, tip, *seen)
        messages = "\n".join(each.message for each in read_commits(repo, theirs, commit)) if unseen else ""
        return [each for each in unseen if f"(cherry picked from commit {each})" not in messages]

    def _command_to_take(self, unseen: list[str], branch: str, theirs: str, tip: str) -> list[str]:
        """Return the Git arguments that bring the remote branch's `unseen` commits into this branch."""
        repo, commit, remote = self._repo, self._changeset.git_ref, self._target.remote.name
        fork = repo.merge_base(commit, tip)
        if fork is None or repo.is_ancestor(fork, theirs):
            return ["pull", "--rebase", remote, branch]
        # This branch is on a newer target than theirs, so a rebase on theirs would copy the target's commits.
        was_rewritten = unseen == history.commits_between(repo, commit, theirs, tip)
        if was_rewritten or history.has_merge_commits(repo, commit, theirs):
            return ["pull", "--no-rebase", remote, branch]
        return ["cherry-pick", "-x", *(each[:12] for each in reversed(unseen))]

    def _open(self, command: Command, branch: str) -> str | None:
        """Run `open` where the branch is checked out, since tools such as `gh` read HEAD. Return why it failed."""
        root = self._repo.checkout_of(branch)
        if root is None:
            return f"needs a worktree that is on {branch}. Check it out, and land it again."
        workspace = self._workspace.at(root)
        env = git_environment() | {"FOREMERGE_BRANCH": branch, "FOREMERGE_TARGET": self._route.target, "PWD": str(root)}
        secrets = find_secrets(workspace.checkout(()), active_registry(workspace).registry, os.environ)
        log, seconds = workspace.new_log("open"), workspace.settings.remote_timeout_seconds
        request = process.Request(argv_of(command), root, env, log, seconds, spare_daemons=True, secrets=secrets)
        outcome = process.run(request, workspace.progress.checkpoint)
        output = outcome.error or process.tail(log, _OPEN_OUTPUT_BYTES).strip()
        if not outcome.passed:
            ending = f"did not end in {seconds:g}s" if outcome.ending == "timeout" else "failed"
            return f"{ending}. Landing it again runs that again.\n{output}".strip()
        self._notes += output.splitlines()[-1:]  # usually the pull request's address
        return None

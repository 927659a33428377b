"""The query behind `list`, `status` and the board: every worktree and intent with its condition.

It runs no check and fetches nothing. It reads working files only in a task whose agent has exited.
"""

import contextlib
from collections.abc import Iterable
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from checks.errors import GateError
from gate.git.git_folder import operation_in_progress, reflog_of
from gate.git.ref_cache import RefCache
from gate.git.repository import Worktree
from gate.git.trunk import Trunk
from gate.landing.live_agents import other_agent
from gate.ledger import intents, verifications
from gate.ledger.approvals import approvals_of
from gate.ledger.changesets import landed_changeset_of
from gate.ledger.intents import Intent
from gate.ledger.statuses import LANDED
from gate.ledger.store import format_time, timestamp
from gate.registry import active_registry, registry_at
from gate.reports.conditions import NEEDS_PERSON, Condition
from gate.reports.flags import Facts, flags_of, is_approved, summarize_conflicts
from gate.reports.overlaps import Branch, Overlaps, find_overlaps
from gate.reports.positions import Position, find_positions
from gate.reports.work_state import work_state
from gate.tasks.left_work import count_left_work
from gate.tasks.refusals import last_refusal
from gate.tasks.worktrees import TaskWorktree, all_worktrees, is_busy, last_landed_intent
from gate.verify.verdicts import Verification
from gate.verify.verifications import running_ids
from gate.workspace import Workspace


class Item(NamedTuple):
    """A worktree, an intent, or a worktree with its current intent."""

    facts: Facts
    condition: Condition
    summary: str
    tree: TaskWorktree | None = None

    @property
    def branch(self) -> str | None:
        if self.tree:
            return self.tree.worktree.branch
        return self.facts.intent.branch if self.facts.intent else None

    def matches(self, search: str) -> bool:
        intent = self.facts.intent
        texts = [self.summary, self.condition.name, self.branch, *((intent.agent_name, intent.id) if intent else ())]
        return any(search.lower() in text.lower() for text in texts if text)


def by_urgency(items: Iterable[Item]) -> list[Item]:
    """Sort what needs a person first, and otherwise what changed last."""
    newest_first = sorted(items, key=lambda item: item.condition.at, reverse=True)
    return sorted(newest_first, key=lambda item: item.condition.urgency)


class Overview:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._ledger = workspace, workspace.ledger
        self._running = verifications.subjects_of(self._ledger, running_ids(workspace))
        refs = RefCache(workspace.repo, workspace.cache)
        listed = refs.remember(
            "worktrees", lambda: [(str(each.path), *each[1:]) for each in workspace.repo.user_worktrees()]
        )
        self._trees = all_worktrees(workspace, [Worktree(Path(each[0]), *each[1:]) for each in listed])
        self._trunk = _find_trunk(workspace, refs)
        self._is_manual = self._trunk is not None and _is_manual(workspace, self._trunk)
        self.positions = (
            find_positions(workspace, self._trees, refs) if self._trunk else [Position()] * len(self._trees)
        )
        self._overlaps = self._find_overlaps()
        self.uncompared_pairs = self._overlaps.uncompared_pairs
        self.worktrees = [self._of_worktree(*each) for each in zip(self._trees, self.positions, strict=True)]
        self._by_intent = {item.facts.intent.id: item for item in self.worktrees if item.facts.intent}

    @property
    def without_intent(self) -> list[Item]:
        """The worktrees that have work but no intent."""
        return [item for item in self.worktrees if not item.facts.intent and item.condition.state != "no work"]

    def needing_person(self, limit: int, search: str = "") -> list[Item]:
        """Return the most urgent work that needs a person."""
        found = [item for item in self.worktrees if item.condition.needs_person and item.matches(search)]
        return by_urgency(found + self.needing_person_without_worktree(limit, search))[:limit]

    def needing_person_without_worktree(self, limit: int, search: str = "") -> list[Item]:
        """Return the most urgent intents that need a person, and are no worktree's current work."""
        suspects = intents.troubled_intent_ids(self._ledger, search, with_accepted=self._is_manual)
        in_worktrees = {item.facts.intent.id for item in self.worktrees if item.facts.intent}
        others = (self.of_intent(intents.find_intent(self._ledger, id)) for id in suspects if id not in in_worktrees)
        return list(islice((item for item in others if item.condition.needs_person), limit))

    def of_intent(self, intent: Intent) -> Item:
        if intent.id not in self._by_intent:
            recorded = work_state(self._ledger, intent, intent.worktree)
            changeset, last = recorded.changeset, recorded.verification
            facts = Facts(
                intent,
                recorded,
                target=changeset.id if changeset else None,
                commit=changeset.git_ref if changeset else None,
                is_stale=bool(changeset and last and last.commit != changeset.git_ref),
                is_checking=any(each["intent_id"] == intent.id for each in self._running),
                is_removed=intent.worktree is not None and self._present.isdisjoint([intent.worktree, intent.branch]),
                is_manual=self._is_manual,
            )
            self._by_intent[intent.id] = self._item(facts, intent.branch or intent.agent_name)
        return self._by_intent[intent.id]

    @cached_property
    def _present(self) -> set[str]:
        """The paths and branches of the worktrees whose folders exist."""
        present = [tree.worktree for tree in self._trees if not tree.is_gone]
        return {name for each in present for name in (str(each.path), each.branch) if name}

    def _is_trunk(self, tree: TaskWorktree) -> bool:
        return self._trunk is not None and tree.worktree.branch == self._trunk.name

    def _find_overlaps(self) -> Overlaps:
        branches = []
        for tree, each in zip(self._trees, self.positions, strict=True):
            commit = tree.worktree.commit
            if not each.has_unlanded_commits or self._is_trunk(tree):
                continue
            if each.parent and each.tip and each.base and commit:
                branches.append(Branch(_name(tree), each.parent, each.tip, each.base, commit, each.conflicts or []))
        return find_overlaps(self._workspace, branches)

    def _of_worktree(self, tree: TaskWorktree, position: Position) -> Item:
        ledger, task, root = self._ledger, tree.task, str(tree.root)
        commit, branch = tree.worktree.commit, tree.worktree.branch
        intent_id = intents.current_intent_id(ledger, tree.root, branch)
        intent = intents.find_intent(ledger, intent_id) if intent_id else None
        recorded = work_state(ledger, intent, root, since=task.created_at if task else "")
        last = recorded.verification
        is_stale = last is not None and (last.commit != commit or not self._has_same_registry(last))
        has_failed = last is not None and last.verdict == "FAILED" and not is_stale
        if not intent and not has_failed and (intent := self._landed_intent(tree, position)):
            recorded, is_stale = work_state(ledger, intent, root), False
        is_running = task is not None and bool(is_busy(self._workspace, task) or other_agent(self._workspace, task))
        has_stopped = bool(task and (task.client or task.argv)) and not is_running and not tree.is_gone
        changeset_id = recorded.changeset.id if recorded.changeset else None
        facts = Facts(
            intent,
            recorded,
            target=changeset_id if tree.is_gone else _name(tree),
            commit=commit,
            is_stale=is_stale,
            has_passed_before=is_stale and last is not None and self._has_passed_before(tree, last),
            is_checking=any(each["worktree"] == root for each in self._running),
            is_removed=tree.is_gone,
            is_manual=self._is_manual,
            task=task,
            position=Position() if self._is_trunk(tree) else position,  # what the trunk has not pushed is landed work
            overlaps=self._overlaps.by_name.get(_name(tree), ()),
            worktree=root,
            operation=None if tree.is_gone else operation_in_progress(tree.git_dir),
            agent_running=is_running,
            agent_stopped=has_stopped,
            uncommitted=count_left_work(self._workspace, tree) if has_stopped else 0,
        )
        refusal = last_refusal(tree.repository(self._workspace))
        if refusal and refusal.commit == commit and refusal.at >= _last_change(facts):
            approvals = approvals_of(ledger, [intent.id]) if intent else []
            if all(each.created_at < refusal.at for each in approvals):
                facts = facts._replace(refusal=refusal)
        return self._item(facts, _name(tree), tree)

    def _landed_intent(self, tree: TaskWorktree, position: Position) -> Intent | None:
        """Return the intent that landed the worktree's commits, even if they have been rebased since."""
        commit, branch, task = tree.worktree.commit, tree.worktree.branch, tree.task
        landed = landed_changeset_of(self._ledger, commit) if commit else None
        if landed and landed.branch == branch:
            return intents.find_intent(self._ledger, landed.intent_id)
        if not self._is_trunk(tree) and (position.landed == "yes" or (task and position.landed == "empty")):
            return last_landed_intent(self._ledger, tree)
        return None

    def _has_passed_before(self, tree: TaskWorktree, last: Verification) -> bool:
        """Whether `last` passed or was approved, and the worktree has at most been rebased since."""

        def was_only_rebased() -> bool:
            since = takewhile(lambda entry: entry[0] != last.commit, reversed(reflog_of(tree.git_dir, "HEAD")))
            return {action.partition(" ")[0] for _, action in since} == {"rebase"}

        if not (last.passed or is_approved(self._workspace, last)):
            return False
        if last.commit == tree.worktree.commit:
            return True
        return self._workspace.cache.remember(("only rebased", last.commit, tree.worktree.commit), was_only_rebased)

    def _item(self, facts: Facts, name: str, tree: TaskWorktree | None = None) -> Item:
        flags, at = flags_of(self._workspace, facts), _last_change(facts)
        if tree and facts.status not in LANDED and (facts.is_stale or not at):
            at = max(at, _head_moved_at(tree))
        state = flags[0].state
        summary = facts.intent.summary[:200] if facts.intent else name
        condition = Condition(name, state, state in NEEDS_PERSON, at, flags, summarize_conflicts(facts), facts.is_stale)
        return Item(facts, condition, summary, tree)

    def _has_same_registry(self, verification: Verification) -> bool:
        workspace, then = self._workspace, verification.trunk_commit
        if self._trunk is None or then == self._trunk.commit:
            return True

        def compare() -> bool:
            return registry_at(workspace, then, "then") == active_registry(workspace).registry

        try:
            return workspace.cache.remember(("same registry", then, self._trunk.commit), compare)
        except GateError:
            return False


def _find_trunk(workspace: Workspace, refs: RefCache) -> Trunk | None:
    """Return the trunk, or None in a repository that has none yet. Its intents can still be shown."""
    try:
        workspace.trunk = Trunk._make(refs.remember("trunk", lambda: tuple(workspace.trunk)))
    except GateError:
        return None
    return workspace.trunk


def _is_manual(workspace: Workspace, trunk: Trunk) -> bool:
    def read() -> bool:
        from gate.landing.routes import landing_rules

        return landing_rules(workspace).mode == "manual"

    try:
        return workspace.cache.remember(("manual landing", trunk), read)
    except GateError:  # the registry is malformed
        return False


def _name(tree: TaskWorktree) -> str:
    return tree.task.name if tree.task else tree.worktree.branch or str(tree.root)


def _last_change(facts: Facts) -> str:
    last = facts.recorded.verification
    return max(facts.intent.updated_at if facts.intent else "", last.started_at if last else "")


def _head_moved_at(tree: TaskWorktree) -> str:
    for name in ("logs/HEAD", "HEAD"):
        with contextlib.suppress(OSError):
            return format_time((tree.git_dir / name).stat().st_mtime)
    return timestamp()

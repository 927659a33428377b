"""What a client is started with in a task's worktree."""

import json

from gate.clients.worktree_access import worktree_access
from gate.git.repository import Repository
from tests.support.repos import Repo


def test_codex_gets_both_git_folders_and_no_daemon(main, agent, home):
    repo = Repository.discover(agent.root)
    Repo(home).write({".codex/config.toml": 'sandbox_workspace_write.writable_roots = ["/mine"]'})
    roots = json.dumps(["/mine", f"{main.root}/.git", f"{main.root}/.git/worktrees/agent"])
    folders = ["--config", f"sandbox_workspace_write.writable_roots={roots}"]
    assert worktree_access(["codex", "hi"], repo).argv == ["codex", "--no-daemon", *folders, "hi"]
    assert worktree_access(["/opt/codex", "--no-daemon"], repo).argv == ["/opt/codex", *folders, "--no-daemon"]
    assert worktree_access(["sh", "codex"], repo) == (["sh", "codex"], {}, [])


def test_gemini_trusts_a_worktree_only_if_the_user_trusts_the_primary_checkout(main, agent, home):
    def trusted_and_told(rules):
        Repo(home).write({".gemini/trustedFolders.json": json.dumps({str(path): rule for path, rule in rules})})
        access = worktree_access(["gemini"], Repository.discover(agent.root))
        return bool(access.env), bool(access.notes)

    assert trusted_and_told([]) == (False, True)
    assert trusted_and_told([(main.root, "TRUST_FOLDER")]) == (True, False)
    assert trusted_and_told([(main.root, "TRUST_PARENT")]) == (False, False)
    assert trusted_and_told([(main.root, "TRUST_FOLDER"), (agent.root, "DO_NOT_TRUST")]) == (False, True)
    assert trusted_and_told([(main.root, "DO_NOT_TRUST")]) == (False, True)

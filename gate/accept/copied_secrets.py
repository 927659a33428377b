"""Refuses work that commits a copied file with secrets in it, as after `git add --force`."""

from checks.errors import GateError
from checks.text import format_list
from gate.git.history import steps_touching
from gate.git.trees import Tree
from gate.ledger.tasks import task_at
from gate.registry import active_registry
from gate.workspace import Workspace


def refuse_copied_secrets(workspace: Workspace, commit: str, branch: str | None) -> None:
    """Raise if any commit that the trunk lacks has such a file. Deleting it later leaves it in the history."""
    repo, trunk = workspace.repo, workspace.trunk.commit
    task = task_at(workspace.ledger, repo.root, branch)
    declared = [each.path for each in active_registry(workspace).registry.dependencies.values() if each.copy]
    copies = [*declared, *(task.copies if task else ())]
    if not copies or not steps_touching(repo, trunk, commit, copies, 1, merged_too=True):
        return
    from checks.secrets import secrets_in_file

    roots = [repo.root, repo.worktrees()[0].path]
    committed = [
        path
        for path in copies
        if any(secrets_in_file(root / path, named_only=path not in declared) for root in roots)
        and not Tree(repo, trunk).entry(path)[0]
        and steps_touching(repo, trunk, commit, [path], 1, merged_too=True)
    ]
    if committed:
        message = f"Not accepted: a commit adds a copied file that contains secrets: {format_list(committed)}"
        hint = "Remove it from every commit of this branch. If it belongs in Git, a person passes --allow-protected."
        raise GateError("REFUSED", message, hint)

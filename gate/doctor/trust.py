"""Carries the user's trust in a direnv or mise file over to an identical file in another checkout."""

from pathlib import Path

from checks.cache import Cache, digest
from checks.doctor.diagnosis import Diagnosis
from checks.files.memo import read_start
from checks.programs import output_of
from checks.toolchains.trust import Config, configs_of
from gate.git.repository import GATE_FOLDER, Repository


def carry_trust(repo: Repository, root: Path, diagnosis: Diagnosis) -> list[str]:
    """Trust the files in `root` that the checks load and that a worktree of `repo` trusts. Return what was done.

    mise trusts a folder whatever its files later say. So each grant is recorded with the content that it was for. Once
    the content differs, that folder is no evidence of the user's trust, and the grant is withdrawn.
    """
    contexts = diagnosis.contexts.values()
    configs = {(each.tool, each.folder): each for context in contexts for each in configs_of(context)}
    actions = []
    for config in configs.values():
        status = config.status()
        is_outdated = status == "trusted" and _is_outdated(repo, config)
        if status != "untrusted" and not is_outdated:
            continue
        path = config.files()[0].relative_to(root)
        if source := _trusted_copy(repo, root, config):
            _grants(repo).put(_key(config), _content(config))
            output_of(config.trust_command(), config.folder, config.env)
            if config.status() == "trusted":
                actions.append(f"{path}: trusted for {config.tool}, as the identical file in {source} is")
            continue
        if is_outdated:
            withdraw_trust(config)
            actions.append(f"{path}: no longer trusted for {config.tool}, because it has changed")
        if config.status() != "trusted":
            _grants(repo).put(_key(config), None)  # any later trust is the user's own
    return actions


def withdraw_trust(config: Config) -> None:
    """Withdraw a grant to mise. One to direnv is for the content, so it never covers another file."""
    if config.tool == "mise" and config.files():
        output_of([*config.trust_command(), "--untrust"], config.folder, config.env)


def _trusted_copy(repo: Repository, root: Path, config: Config) -> Path | None:
    names = [file.relative_to(root) for file in config.files()]
    for worktree in repo.user_worktrees():
        theirs = config._replace(folder=worktree.path / config.folder.relative_to(root))
        copies = [worktree.path / name for name in names]
        if worktree.path == root or not all(copy.is_file() for copy in copies):
            continue
        is_identical = list(map(read_start, copies)) == list(map(read_start, config.files()))
        if is_identical and not _is_outdated(repo, theirs) and theirs.status() == "trusted":
            return worktree.path
    return None


def _is_outdated(repo: Repository, config: Config) -> bool:
    return config.tool == "mise" and _grants(repo).get(_key(config)) not in (None, _content(config))


def _grants(repo: Repository) -> Cache:
    """Return the record of grants. All worktrees share it, because a grant outlives the checkout that it was for."""
    return Cache(repo.common_dir / GATE_FOLDER / "trust", "1")


def _key(config: Config) -> tuple[str, ...]:
    return "carried-trust", config.tool, str(config.folder)


def _content(config: Config) -> str:
    return digest([(str(file), read_start(file)) for file in config.files()])

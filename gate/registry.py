"""Loads the active registry. It is the trunk's, so that a candidate cannot choose its own checks."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from checks.config.registry import FILE_NAME, Policy, Registry, refuse_oversize
from checks.errors import GateError
from gate.git.trees import Tree, read_blobs
from gate.git.trunk import Trunk
from gate.workspace import Workspace

Source = Literal["trunk", "candidate", "working-copy", "none"]


class ActiveRegistry(NamedTuple):
    registry: Registry
    source: Source
    trunk: Trunk


@dataclass
class RegistryListing:
    """What `checks list` shows."""

    source: Source
    trunk: str | None
    trunk_commit: str | None
    policy: Policy
    checks: list[dict[str, Any]]
    dependencies: list[dict[str, Any]]
    differs_on_disk: bool


def active_registry(workspace: Workspace) -> ActiveRegistry:
    trunk = workspace.trunk
    try:
        committed = registry_at(workspace, trunk.commit, trunk.name)
    except GateError as error:
        if error.code in ("INVALID_REGISTRY", "RESOURCE_LIMIT"):
            error.hint = f"No work can be verified until a person repairs it on {trunk.name}."
        raise
    if committed is not None:
        return ActiveRegistry(committed, "trunk", trunk)
    if (on_disk := registry_on_disk(workspace)) is not None:
        return ActiveRegistry(on_disk._replace(policy="strict"), "working-copy", trunk)
    return ActiveRegistry(Registry(), "none", trunk)


def candidate_registry(workspace: Workspace, commit: str) -> ActiveRegistry:
    """Return a commit's own registry, for a person who changes the gate or repairs the trunk's registry."""
    registry = registry_at(workspace, commit, commit[:8]) or Registry()
    return ActiveRegistry(registry._replace(policy="strict"), "candidate", workspace.trunk)


def registry_at(workspace: Workspace, commit: str, label: str) -> Registry | None:
    """Return the registry in a commit. `label` names the commit in errors."""
    source = f"{FILE_NAME} on {label}"

    def content() -> list[bytes]:
        tree = Tree(workspace.repo, commit)
        blob = tree.blob(FILE_NAME)
        if blob is None and tree.links:
            raise GateError("INVALID_REGISTRY", f"{source} is a link that leads to no committed file")
        refuse_oversize(blob[1] if blob else 0, source)
        if blob is None:
            return []
        oid = blob[0]
        return [workspace.cache.remember(("registry blob", oid), lambda: read_blobs(workspace.repo, [oid])[oid])]

    found = workspace.cache.remember(("registry-in", commit), content)
    return _validated(workspace, found[0], source) if found else None


def landing_remote(workspace: Workspace) -> str | None:
    """Return the remote that the trunk's registry names for landing. A malformed registry names none."""
    trunk = workspace.trunk
    try:
        registry = registry_at(workspace, trunk.commit, trunk.name)
    except GateError:
        return None
    return registry.landing.remote if registry else None


def registry_on_disk(workspace: Workspace) -> Registry | None:
    path = workspace.repo.root / FILE_NAME
    if not path.exists():
        return None
    refuse_oversize(path.stat().st_size, FILE_NAME)
    return _validated(workspace, path.read_bytes(), FILE_NAME)


def differs_on_disk(workspace: Workspace, active: ActiveRegistry) -> bool:
    """Whether this worktree's foremerge.toml differs from the active registry."""
    if active.source != "trunk" or workspace.repo.bare:
        return False
    try:
        return registry_on_disk(workspace) != active.registry
    except GateError:
        return True


def list_registry(workspace: Workspace) -> RegistryListing:
    trunk, differs = None, False
    try:
        registry, source, trunk = active = active_registry(workspace)
        differs = differs_on_disk(workspace, active)
    except GateError as error:
        if error.code != "NO_COMMITS":
            raise
        on_disk = registry_on_disk(workspace)
        registry, source = on_disk or Registry(), "working-copy" if on_disk else "none"
    return RegistryListing(
        source=source,
        trunk=trunk.name if trunk else None,
        trunk_commit=trunk.commit if trunk else None,
        policy=registry.policy if source == "trunk" else "strict",
        checks=[check._asdict() for check in registry.checks.values()],
        dependencies=[dependency._asdict() for dependency in registry.dependencies.values()],
        differs_on_disk=differs,
    )


def _validated(workspace: Workspace, content: bytes, source: str) -> Registry:
    def validated() -> dict[str, Any]:
        from checks.config.schema import validate

        return validate(content, source)

    return Registry.from_validated(workspace.cache.remember(("registry", content), validated))

"""Compares a Yarn Plug'n'Play install with yarn.lock. Yarn itself runs a stale one without complaint."""

import json
import os
import re
from collections.abc import Iterator

from checks.ecosystems.node.project import Project
from checks.files.checkout import Checkout
from checks.files.memo import Reads, table
from checks.programs import output_of

# Prints each installed package as [name, reference, {dependency: reference}], using Yarn's own API.
_LIST_PACKAGES = """
const api = require("./.pnp.cjs");
const wants = (each) => Object.fromEntries(api.getPackageInformation(each).packageDependencies);
console.log(JSON.stringify(api.getAllLocators().map((each) => [each.name, each.reference, wants(each)])));
"""


def unmet(checkout: Checkout, project: Project, reads: Reads) -> Iterator[str]:
    base = checkout.root / project.folder
    if not reads.watch(base / "yarn.lock"):
        return  # Yarn runs nothing without one
    reads.watch(base / ".pnp.cjs")
    reads.watch(base / ".pnp.data.json")
    env = {name: value for name, value in os.environ.items() if name != "NODE_OPTIONS"}
    answer = output_of(["node", "-e", _LIST_PACKAGES], base, env)
    if not answer:
        yield "Node cannot load it"
        return
    lock = {key: table(entry) for key, entry in reads.yaml(base / "yarn.lock").items()}
    by_range = {each: entry for key, entry in lock.items() for each in str(key).split(", ")}
    by_resolution = {entry.get("resolution"): entry for entry in lock.values() if "resolution" in entry}
    for name, reference, installed in json.loads(answer):
        entry = by_resolution.get(f"{name}@{_plain(reference)}")
        if entry is None:
            yield f"{name} is {_plain(reference)}, which is not locked"
            continue
        for dependency, wanted in table(entry, "dependencies").items():
            locked, found = by_range.get(f"{dependency}@{wanted}", {}), installed.get(dependency)
            resolution = f"{dependency}@{_plain(found)}" if isinstance(found, str) else None
            version = by_resolution.get(resolution, {}).get("version")
            # A package with peers lists its dependencies only in its instances, so only workspaces are sure to.
            if reference.startswith("workspace:") and dependency not in installed and "conditions" not in locked:
                yield f"{dependency} is not installed"
            elif locked and version and version != locked.get("version"):
                yield f"{dependency} is {version}, not {locked.get('version')}"


def _plain(reference: str) -> str:
    """Remove the prefix that Yarn gives each instance of a package with peer dependencies."""
    return re.sub(r"^virtual:\w+#", "", reference)

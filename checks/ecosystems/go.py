"""Go. It fetches its own modules and caches by content. Only `go.work` and `replace` can point outside a checkout."""

import os
import re

from checks.commands.analysis import Invocation
from checks.context import CheckContext
from checks.files.checkout import Checkout, joined
from checks.findings import Fix
from checks.proposals import Proposal


def propose_checks(checkout: Checkout, folder: str) -> list[Proposal]:
    has_tests = any(path.endswith("_test.go") for path in checkout.tracked.under(folder))
    tests = [Proposal("test", [["go", "test", "./..."]])] if has_tests else []
    return [*tests, Proposal("vet", [["go", "vet", "./..."]])]


def diagnose(context: CheckContext, calls: list[Invocation]) -> None:
    checkout, env = context.checkout, context.env
    context.loads(f"{env.get('XDG_CONFIG_HOME') or env.get('HOME', '') + '/.config'}/go/env")
    for cwd in dict.fromkeys(joined(call.cwd, call.options.get("-C", ".")) for call in calls):
        module = checkout.nearest(cwd, "go.mod") or cwd
        manifests = [joined(module, "go.mod")]
        start = checkout.root / cwd
        found = (str(folder / "go.work") for folder in (start, *start.parents) if (folder / "go.work").exists())
        workspace = env.get("GOWORK") or next(found, "off")
        if workspace != "off" and checkout.foreign_owner(workspace):
            env["GOWORK"] = "off"  # that go.work belongs to the checkout that contains this worktree
        elif workspace != "off":
            context.loads(workspace)
            used = _paths_in(checkout, workspace)
            manifests += [checkout.relative(workspace) or workspace, *(joined(path, "go.mod") for path in used)]
        for manifest in manifests:
            context.depends_on(manifest, _paths_in(checkout, manifest))
        vendor = joined(module, "vendor")
        is_foreign = context.foreign(vendor, vendor, "is a link to", Fix(vendor), vendor)
        if not is_foreign and f"{vendor}/" in checkout.ignored:
            context.loads(vendor)


def _paths_in(checkout: Checkout, manifest: str) -> list[str]:
    """Return the folders after `use` and `=>`. A module's name never starts with a dot or a slash."""
    text = re.sub(r"(?m)(?:^|\s)//.*", "", checkout.read_text(manifest) or "")
    paths = re.findall(r'(?m)(?:=>|^\s*use\b\s*\(?|^)\s*(?:"([./][^"]*)"|([./][^\s)]*))', text)
    return [joined(os.path.dirname(manifest), quoted or bare) for quoted, bare in paths]

"""Go. It fetches for itself and caches by content; `go.work` and `replace` are the ways out of a checkout."""

import os
import re
from collections.abc import Collection

from checks.commands.analysis import Invocation
from checks.context import Candidate, Exam, Fix
from checks.files.checkout import Checkout, joined


def detect(checkout: Checkout, folder: str) -> list[Candidate]:
    has_tests = any(path.endswith("_test.go") for path in checkout.tracked.under(folder))
    tests = [Candidate("test", [["go", "test", "./..."]])] if has_tests else []
    return [*tests, Candidate("vet", [["go", "vet", "./..."]])]


def provision(checkout: Checkout, folder: str, tools: Collection[str]) -> None:
    return None


def probe(exam: Exam, calls: list[Invocation]) -> None:
    checkout, env = exam.checkout, exam.env
    exam.loads(f"{env.get('XDG_CONFIG_HOME') or env.get('HOME', '') + '/.config'}/go/env")
    for cwd in dict.fromkeys(joined(call.cwd, call.options.get("-C", ".")) for call in calls):
        module = checkout.nearest(cwd, "go.mod") or cwd
        manifests = [joined(module, "go.mod")]
        start = checkout.root / cwd
        found = (str(folder / "go.work") for folder in (start, *start.parents) if (folder / "go.work").exists())
        workspace = env.get("GOWORK") or next(found, "off")
        if workspace != "off" and checkout.foreign_owner(workspace):
            env["GOWORK"] = "off"  # this worktree lies inside the checkout that the file is meant for
        elif workspace != "off":
            exam.loads(workspace)
            used = _paths_in(checkout, workspace)
            manifests += [checkout.relative(workspace) or workspace, *(joined(path, "go.mod") for path in used)]
        for manifest in manifests:
            exam.depends_on(manifest, _paths_in(checkout, manifest))
        vendor = joined(module, "vendor")
        if not exam.foreign(vendor, vendor, "is a link to", Fix(vendor), vendor) and f"{vendor}/" in checkout.ignored:
            exam.loads(vendor)


def _paths_in(checkout: Checkout, manifest: str) -> list[str]:
    """The folders after `use` and `=>`. A module's name never starts with a dot or a slash."""
    text = re.sub(r"(?m)(?:^|\s)//.*", "", checkout.read_text(manifest) or "")
    paths = re.findall(r'(?m)(?:=>|^\s*use\b\s*\(?|^)\s*(?:"([./][^"]*)"|([./][^\s)]*))', text)
    return [joined(os.path.dirname(manifest), quoted or bare) for quoted, bare in paths]

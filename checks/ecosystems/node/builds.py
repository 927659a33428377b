"""Detects a stale build that a setup made or copied, that the tests import, and that the check does not rebuild.

Tracing trusts what a setup provides. If a check uses any other build, the clean checkout decides its result.
"""

import posixpath
import re
from dataclasses import replace

from checks.commands.analysis import package_scripts
from checks.context import CheckContext
from checks.ecosystem_catalog import ECOSYSTEMS
from checks.ecosystems.node.project import is_install, project_near
from checks.files.checkout import Checkout, is_within, joined
from checks.files.kinds import is_test_file
from checks.files.memo import Reads, per_index
from checks.files.package_managers import NODE_MANAGERS
from checks.findings import Fix
from checks.setups import Setups

_RUNNERS = frozenset(["node", "jest", "vitest", "mocha", "ava", "tap", "tape", "uvu", "jasmine"])
_BUILD_NOTHING = NODE_MANAGERS | {"npx", "nyc", "c8", "cross-env", "env", "eslint", "prettier", "standard", "xo"}
_NOT_BUILT = ("!*.test.*", "!*.spec.*", "!*.stories.*", "!**/__tests__/**", "!**/__mocks__/**")


def examine_build(context: CheckContext, path: str) -> None:
    """Report `path` if it is stale and the check only runs the tests. A check that does more may build first."""
    checkout, folder = context.checkout, posixpath.dirname(path) or "."
    calls = [call for call in context.invocations if call.program not in _BUILD_NOTHING]
    only_runs_tests = calls and all(call.program in _RUNNERS for call in calls)
    if context.check.after or context.analysis.computed or not only_runs_tests:
        return
    if len(calls) > 1 and any(call.program == "node" and not any(map(is_test_file, call.argv)) for call in calls):
        return  # one of several scripts may be the build
    cwd = posixpath.commonpath([call.cwd for call in calls]) or "."
    if any(map(is_install, context.invocations)):  # its `prepare` script may build
        return
    is_run = any(is_within(joined(call.cwd, operand), path) for call in calls for operand in call.operands)

    def scan(reads: Reads) -> tuple[str | None, bool]:
        homes = (joined(folder, name) for name in ("src", "source", "lib"))
        home = next((each for each in homes if each != path and any(checkout.tracked.under(each))), None)
        is_used = home and (is_run or _is_tested(checkout, path, cwd, reads) or _is_named(checkout, path, cwd, reads))
        scripts = package_scripts(reads.text(checkout.root / folder / "package.json"))
        return home if is_used else None, "build" in scripts

    home, has_script = per_index(checkout, ("node-build", path, cwd, is_run), scan)
    if not home:
        return
    inputs = (*(f"/{home}/**/*{suffix}" for suffix in ECOSYSTEMS["node"].suffixes), *_NOT_BUILT)
    setup = [project_near(checkout, folder).manager, "run", "build"] if has_script else None
    fix, setups = Fix(path, setup, folder, inputs, stage="declared"), Setups(checkout)
    context.installs.setdefault(path, lambda: fix)
    if not setups.is_incomplete(path) and (finding := setups.outdated(fix, (), trusts_rewrite=True)):
        context.add(replace(finding, auto_fix=fix if setup else None, fix=f"Build {path} again", misleads=True))


def _is_tested(checkout: Checkout, path: str, cwd: str, reads: Reads) -> bool:
    """Whether a test imports the build, or imports the folder of a package whose `main` is in the build."""
    from checks.ecosystems.importers import importers, node_specifiers

    def is_test(file: str) -> bool:
        return is_within(file, cwd) and is_test_file(file)

    folder = posixpath.dirname(path) or "."
    if any(map(is_test, importers(checkout, path, "node"))):
        return True
    if not is_within(joined(folder, str(reads.json(checkout.root / folder / "package.json").get("main"))), path):
        return False
    files = filter(is_test, checkout.git.files_matching(r"""["']\.[./]*["']""", ["*.js", "*.cjs", "*.ts"]))
    return any(joined(file, "..", each) == folder for file in files for each in node_specifiers(checkout, file))


def _is_named(checkout: Checkout, path: str, cwd: str, reads: Reads) -> bool:
    """Whether the tested code imports the workspace package whose entry point is in the build folder `path`."""
    folder, build = posixpath.split(path)
    manifest = reads.json(checkout.root / folder / "package.json")
    entry_points = str([manifest.get(key) for key in ("main", "module", "exports")])
    if not manifest.get("name") or not re.search(rf"'(?:\./)?{re.escape(build)}[/']", entry_points):
        return False
    settings = ["*jest.config.*", "*vite.config.*", "*vitest.config.*", "*package.json"]
    if checkout.git.files_matching("moduleNameMapper|tsconfigPaths|alias *:", settings):
        return False  # the name may be mapped to the source
    name = re.sub(r"[^\w@/-]", ".", str(manifest["name"]))
    expression = f"""^[^*/]*(from|import|require)[ (]*["']{name}["'/]"""
    files = checkout.git.files_matching(expression, [f"*{suffix}" for suffix in ECOSYSTEMS["node"].suffixes])
    # A package's own examples import it by name too, but they are not under test.
    return any(is_within(file, cwd) and (not is_within(file, folder or ".") or is_test_file(file)) for file in files)

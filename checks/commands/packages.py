"""Finds the package.json scripts that a Node package manager would run."""

import contextlib
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from checks.commands.documents import parse
from checks.commands.invocations import Files, Invocation, Line, Setting
from checks.commands.options import all_options, working_folder
from checks.commands.workspaces import workspace_settings
from checks.files.checkout import joined

_MANAGER_FILES = (".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml")
_HOW_SCRIPTS_RUN = "script*[sS]hell|node*[oO]ptions|if*[pP]resent|yarn*[pP]ath|bail|filter|workspace|workspaces"


def package_scripts(text: str | None) -> dict[str, Any]:
    """Return the `scripts` of a package.json, or nothing if it is missing or malformed."""
    scripts = parse("package.json", text or "{}").get("scripts")
    return scripts if isinstance(scripts, dict) else {}


def package_manager_steps(call: Invocation, files: Files) -> Iterator[Setting | Line | Invocation]:
    options, operands = all_options(tuple(word for word in call.argv[1:] if word != "-r"))
    everywhere = {"--workspaces", "-ws", "--ws", "--workspace", "-w", "--recursive", "--filter", "-F"} & options.keys()
    if operands[:1] in (["workspaces"], ["workspace"], ["recursive"]):
        everywhere = {"workspaces"}
        operands = operands[1 if operands[0] == "recursive" or operands[1:2] == ["run"] else 2 :]
    # In `pnpm turbo run test`, the `run` belongs to turbo.
    leading = operands[:3] if everywhere or call.program == "npm" else operands[:1]
    if verb := next((word for word in leading if word in ("run", "run-script")), None):
        operands = operands[operands.index(verb) + 1 :]
    if not operands:
        return
    name = "test" if operands[0] in ("t", "tst") else operands[0]
    call = call._replace(cwd=working_folder(call.cwd, options))
    manifest = joined(call.cwd, "package.json")
    if everywhere or "-r" in call.argv:
        yield from every_package_steps(call, name, files)
    elif name != "exec":
        yield from _script_steps(call, manifest, [name], files)
        if call.program != "npm" and name not in package_scripts(files.read(manifest)):
            # These also start an installed program by its name, unless a script takes that name.
            yield Setting(manifest, ("scripts", name))
            yield Invocation(tuple(operands), call.cwd, False, call.program)


def run_all_steps(call: Invocation, files: Files) -> Iterator[Setting | Line]:
    return _script_steps(call, joined(call.cwd, "package.json"), all_options(call.argv[1:])[1], files)


def every_package_steps(call: Invocation, name: str, files: Files) -> Iterator[Setting | Line]:
    yield from workspace_settings("node", call.cwd)
    for manifest in files.named("package.json"):
        yield from _script_steps(call, manifest, [name], files, rule="package")


def _script_steps(
    call: Invocation, manifest: str, patterns: list[str], files: Files, rule: str = "keys"
) -> Iterator[Setting | Line]:
    scripts = package_scripts(files.read(manifest))
    names = [name for pattern in patterns for name in scripts if _selects(pattern, name)]
    folder = posixpath.dirname(manifest) or "."
    for name in (f"{hook}{name}" for name in names for hook in ("pre", "", "post")):
        yield Setting(manifest, ("scripts", name), rule)
        yield Line(str(scripts.get(name, "")), folder, manifest, call.program, call.must_succeed)
    for name in _MANAGER_FILES if names else ():
        yield from (Setting(path, (_HOW_SCRIPTS_RUN,)) for path in (name, f"*/{name}"))


def _selects(pattern: str, name: str) -> bool:
    """Whether a glob, or pnpm's `/expression/`, matches a script's name."""
    if not (expression := re.fullmatch(r"/(.+)/", pattern)):
        return fnmatchcase(name, pattern)
    with contextlib.suppress(re.error):
        if not re.search(r"\)[*+{]", expression[1]):  # a repeated group may take very long to match
            return bool(re.search(expression[1], name))
    return True

"""Proposes checks from a project's files, and writes them as a first registry."""

import json
import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace
from glob import glob

from checks.context import CheckContext
from checks.ecosystem_catalog import ECOSYSTEMS
from checks.ecosystems.usage import load_ecosystem
from checks.files.checkout import Checkout, is_within, joined
from checks.files.kinds import is_dotenv, is_test_file
from checks.findings import Fix
from checks.install.ci_linters import with_ci_linters
from checks.install.ci_tests import add_ci_tests
from checks.install.script_proposals import more_package_scripts, with_tasks, work_of
from checks.install.workflows import read_jobs
from checks.proposals import Proposal
from checks.text import one_line

_MAX_DEPTH = 3
_MAX_PROJECTS = 20
_NOT_PROJECTS = r"""(?x) (?:^|/) (?: \.[^/]+|tests?|testing|testdata|(?:__)?fixtures(?:__)?|examples?|samples?|docs?
    |bench\w*|vendor|third_party|templates?|fuzz|node_modules ) (?:/|$)"""
_GIVEN_FILES = frozenset(["tape", "tap", "mocha", "ava", "jasmine"])
_NO_TESTS = r"""(?mx) ^[=\ ]*no\ tests\ ran | ^Ran\ 0\ tests | ^\W+tests\ 0$ | ^\ *0\ passing | ^running\ 0\ tests
    | No\ tests?\ (?:files\ )?(?:found|executed) | \[no\ test\ files\] | ^0\ examples"""
_SOME_TESTS = r"""(?mx) \b[1-9]\d*\ (?:pass|fail|error|examples) | ^(?:Ran|running)\ [1-9] | ^\W+tests\ [1-9]
    | ^(?:ok|FAIL|ERROR)\b"""


def propose(checkout: Checkout) -> list[Proposal]:
    found: list[Proposal] = []
    for ecosystem, traits in ECOSYSTEMS.items():
        folders = {posixpath.dirname(path) or "." for name in traits.manifests for path in checkout.tracked.named(name)}
        if ecosystem == "python" and not folders and any(map(is_test_file, checkout.tracked.ending(".py"))):
            folders = {"."}
        tested: list[str] = []
        folders = {each for each in folders if each.count("/") < _MAX_DEPTH and not re.search(_NOT_PROJECTS, each)}
        for folder in sorted(folders, key=lambda each: (each != ".", each))[:_MAX_PROJECTS]:
            # Go's `./...` stops at a nested module. In other ecosystems, the outer project's tests include the inner's.
            if ecosystem != "go" and any(is_within(folder, outer) for outer in tested):
                continue
            proposals = load_ecosystem(ecosystem).propose_checks(checkout, folder)
            if ecosystem == "node":
                proposals += more_package_scripts(checkout, folder, proposals)
            elif ecosystem == "go" and checkout.git.files_matching("^//go:generate ", [joined(folder, "*.go")]):
                proposals.append(Proposal("generate", [["go", "generate", "./..."]], is_generator=True))
            for proposal in proposals:
                if commands := [each for each in proposal.commands if work_of(checkout, each, folder)]:
                    is_test = proposal.name == "test"
                    found.append(replace(proposal, commands=commands, cwd=folder, ecosystem=ecosystem, is_test=is_test))
                    if is_test:
                        tested.append(folder)
    jobs = read_jobs(checkout)
    add_ci_tests(checkout, jobs, found)
    return _with_unique_names(with_tasks(checkout, with_ci_linters(jobs, found)))


def dependencies_of(checkout: Checkout, proposals: list[Proposal]) -> dict[str, Fix]:
    """Map each registered check that needs an install to the fix that makes it."""
    wanted = [each for each in proposals if each.registered and each.ecosystem and ECOSYSTEMS[each.ecosystem].installs]
    found = {}
    for proposal in wanted:
        same_project = [each for each in wanted if (each.cwd, each.ecosystem) == (proposal.cwd, proposal.ecosystem)]
        tools = {name for each in same_project for name in (each.tool, *each.packages) if name}
        if fix := load_ecosystem(str(proposal.ecosystem)).install_fix(checkout, proposal.cwd, tools):
            found[proposal.name] = fix
    return found


def registry_text(proposals: list[Proposal], needs: dict[str, Fix], settings_files: list[str]) -> str:
    fixes = {fix.path: fix for fix in needs.values()}
    copies = {path for each in proposals for path in each.copies}
    lines = [
        "# The checks that decide whether work is VERIFIED. Only the copy on the trunk counts.",
        "",
        '# "advisory" also accepts work that no check could verify, and records it as UNVERIFIED.',
        'policy = "strict"',
    ]
    # A generator runs last, so that no other check reads a file while it is being written.
    earlier = [each.name for each in proposals if each.registered and not each.is_generator]
    for each in proposals:
        needed = [*([needs[each.name].path] if each.name in needs else []), *each.copies]
        keys = {
            "command": each.commands[0],
            "cwd": None if each.cwd == "." else each.cwd,
            "after": list(earlier) if each.is_generator and earlier else None,
            "needs": needed if each.registered and len(needed) < len(fixes) + len(copies) else None,
            "env": each.env,
            "timeout_seconds": each.timeout_seconds,
            "rewrites": each.rewrites,
        }
        lines += _section(f"checks.{each.name}", keys, each.note, is_comment=not each.registered)
        if each.is_generator and each.registered:
            earlier.append(each.name)
    if not proposals:
        note = "No checks were found. Register one that fails when the project is broken:"
        lines += _section("checks.test", {"command": ["./run-tests"]}, note, is_comment=True)
    for path, fix in fixes.items():
        keys = {"setup": fix.setup, "cwd": None if fix.cwd == "." else fix.cwd, "inputs": list(fix.inputs)}
        note = "`foremerge doctor --fix` makes this in each worktree, and again when its inputs change."
        lines += _section(f"dependencies.{_toml(path)}", keys, note, is_comment=False)
    for path in settings_files:
        note = f"For checks that read {path}: each worktree gets a copy of the primary checkout's."
        lines += _section(f"dependencies.{_toml(path)}", {"copy": True}, note, is_comment=path not in copies)
    return "\n".join(lines) + "\n"


def settings_files(checkout: Checkout) -> list[str]:
    """Return the ignored .env files, in any folder that is not itself ignored."""
    return sorted(path for path in checkout.ignored if is_dotenv(path) and (checkout.root / path).is_file())


def ran_no_tests(context: CheckContext, output: str) -> bool:
    """Whether a finished run found nothing to test: its output says so, or its test files do not exist."""
    if re.search(_NO_TESTS, output) and not re.search(_SOME_TESTS, output):
        return True
    calls = [call for call in context.invocations if call.program in _GIVEN_FILES or "--test" in call.argv[1:2]]
    named = [(call.cwd, word) for call in calls for word in call.operands if re.search(r"\.[cm]?[jt]s$", word)]
    is_plain = all(not re.search(r"[{($]", word) for _, word in named) and not re.search(_SOME_TESTS, output)
    root = context.checkout.root
    return bool(named) and is_plain and not any(glob(word, root_dir=root / cwd, recursive=True) for cwd, word in named)


def _with_unique_names(proposals: list[Proposal]) -> list[Proposal]:
    named: dict[str, Proposal] = {}
    for each in proposals:
        shares_name = sum((other.name, other.cwd) == (each.name, each.cwd) for other in proposals) > 1
        parts = [each.cwd, (shares_name and each.ecosystem) or "", each.name]
        name = re.sub(r"[^A-Za-z0-9_]+", "-", "-".join(parts))[-70:].strip("-")
        name += f"-{len(named)}" if name in named else ""
        named[name] = replace(each, name=name)
    return list(named.values())


def _section(header: str, keys: Mapping[str, object], note: str, *, is_comment: bool) -> list[str]:
    lines = [f"[{header}]", *(f"{key} = {_toml(value)}" for key, value in keys.items() if value is not None)]
    return ["", *([f"# {one_line(note)}"] if note else []), *(f"# {line}" if is_comment else line for line in lines)]


def _toml(value: object) -> str:
    """Format a TOML value on one line, which tomli-w does not do for a list. For these values JSON is valid TOML."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

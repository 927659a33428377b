"""Parses the reports that the scripts in hooks/node write."""

import json
import os
import re
import shlex
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from checks.results.report import Report, ReportError, TestResult, read_report_file
from checks.run.environment import ESLINT_OPTION

Record = dict[str, Any]

_MAX_MESSAGE_LINES = 10
_MAX_MESSAGE_LENGTH = 900
# The options that decide how a test file loads, so a rerun needs them too. The first group takes a value.
_LOADING_OPTIONS = {
    "vitest": ("-c --config -r --root --dir --environment --mode --pool --workspace", "--globals|--dom"),
    "jest": ("-c --config --rootDir --env --testEnvironment --preset", "--no-cache"),
    "mocha": ("--config -r --require --file -u --ui -t --timeout -n --node-option --import --loader", "--exit"),
    "node": (
        "-r --require --import --loader --experimental-loader -C --conditions --env-file",
        "--experimental-(?!test-coverage).*|--enable-source-maps|--expose-gc|--test-force-exit",
    ),
}


def parse(path: Path, root: Path) -> Report:
    # A process that is killed can leave its last line incomplete.
    lines = read_report_file(path).split(b"\n")[:-1]
    try:
        records = [json.loads(line) for line in lines]
        tests = [record["test"] for record in records if "test" in record]
        projects = defaultdict(set)
        for test in tests:
            projects[test.get("file")].add(test.get("project"))
        real_root = os.path.realpath(root)
        results = [_result(test, records[0], real_root, len(projects[test.get("file")]) > 1) for test in tests]
        return Report(results, any(record.get("finished") for record in records))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ReportError(f"The Node test report {path.name} is malformed: {error}") from error


def _result(test: Record, start: Record, root: str, in_several_projects: bool) -> TestResult:
    if test["status"] not in ("passed", "failed", "skipped"):
        raise ValueError(f"unknown status {test['status']!r}")
    file = os.path.relpath(test["file"], root) if test.get("file") else None
    parts = [file] if file else []
    if in_several_projects and test.get("project"):
        parts.append(f"[{test['project']}]")
    test_id = " > ".join([*parts, *test["names"]]).replace(f"{root}/", "")
    if test["status"] != "failed":
        return TestResult(test_id, test["status"], file)
    return TestResult(test_id, "failed", file, _line(test), _message(test["message"], root), _rerun(test, start, root))


def _line(test: Record) -> int | None:
    match = test.get("file") and re.search(re.escape(test["file"]) + r":(\d+)", unquote(test["stack"]))
    if not match and test.get("file"):
        # Mocha shortens the paths in a stack.
        match = re.search(rf"[ (/]{re.escape(os.path.basename(test['file']))}:(\d+)", test["stack"])
    return int(match[1]) if match else test.get("line")


def _message(text: str, root: str) -> str:
    text = re.sub(r"\x1b\[[0-9;]*m", "", text).replace(f"file://{root}/", "").replace(f"{root}/", "")
    cause = re.split(r"\n\s+at ", text, maxsplit=1)[0]
    lines = [line.rstrip() for line in cause.splitlines() if line.strip()]
    return "\n".join(lines[:_MAX_MESSAGE_LINES])[:_MAX_MESSAGE_LENGTH]


def _rerun(test: Record, start: Record, root: str) -> str | None:
    if not test.get("file"):
        return None
    runner, cwd = start["runner"], start["cwd"]
    file = os.path.relpath(test["file"], cwd)
    options = _loading_options(runner, start["args"])
    pattern = _name_pattern(test)
    node_options = start["nodeOptions"].replace(ESLINT_OPTION, "").strip()
    if runner == "node":
        selection = [f"--test-name-pattern={pattern}"] if pattern else []
        words = ["node", *options, "--test", *selection, file]
    else:
        words = ["yarn" if start["pnp"] else "npx", runner]
        words += {"vitest": ["run", file], "jest": ["--runTestsByPath", file], "mocha": [file]}[runner] + options
        if pattern:
            words += ["--grep" if runner == "mocha" else "-t", pattern]
        node_options = " ".join([node_options, *_loading_options("node", start["nodeArgs"])]).strip()
    command = shlex.join(word.replace(f"{root}/", f"{os.path.relpath(root, cwd)}/") for word in words)
    if node_options and not start["pnp"]:
        command = f"NODE_OPTIONS={shlex.quote(node_options)} {command}"
    folder = os.path.relpath(cwd, root)
    return command if folder == "." else f"(cd {shlex.quote(folder)} && {command})"


def _name_pattern(test: Record) -> str | None:
    """Return a JavaScript regular expression that selects the test, or the suite whose hook failed."""
    names = test.get("select", test["names"])
    if not names:
        return None
    escaped = re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", " ".join(names)).replace("\n", r"\n")
    # Vitest before version 3 starts the full name with a space.
    return f"^ ?{escaped} " if test.get("isGroup") else f"^ ?{escaped}$"


def _loading_options(runner: str, args: list[str]) -> list[str]:
    with_value, flags = _LOADING_OPTIONS[runner]
    kept = []
    for index, word in enumerate(args):
        if word in with_value.split():
            kept += args[index : index + 2]
        elif word.partition("=")[0] in with_value.split() or re.fullmatch(flags, word):
            kept.append(word)
    return kept

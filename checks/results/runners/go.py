"""Reads the results of `go test` from its JSON events."""

import contextlib
import json
import os
import re
import shlex
import sys
from collections import defaultdict
from pathlib import Path
from typing import Literal

from checks.context import CheckContext
from checks.results.report import Launch, Report, TestResult
from checks.results.runners import _shims

_Status = Literal["passed", "failed", "skipped"]
_STATUSES: dict[str, _Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_NOT_A_CAUSE = r"\s*(=== |--- (FAIL|SKIP|PASS)|(FAIL|PASS)\s|# )"


def prepare(launch: Launch) -> None:
    packages = dict.fromkeys(test.id.partition("::")[0] for test in launch.plan.first[:100])
    if _shims.install(launch, "go", list(packages) if launch.plan.fail_fast else []):
        # Go's result cache misses what a test's child processes read. This also reaches a `go` that skips the shim.
        launch.env["GOFLAGS"] = f"-count=1 {launch.env.get('GOFLAGS') or _saved_flags(launch.env)}".strip()


def read(launch: Launch) -> list[Report]:
    return _shims.read_starts(launch, "go", _parse)


def is_started_by(context: CheckContext) -> bool:
    calls = context.invocations
    return any(call.program == "gotestsum" or (call.program == "go" and "test" in call.argv[1:4]) for call in calls)


def _saved_flags(env: dict[str, str]) -> str:
    """Return the value from `go env -w GOFLAGS=...`, which the variable would hide."""
    folder = env.get("XDG_CONFIG_HOME") or f"{env.get('HOME')}/.config"
    if sys.platform == "darwin":
        folder = f"{env.get('HOME')}/Library/Application Support"
    with contextlib.suppress(OSError), open(env.get("GOENV") or f"{folder}/go/env", errors="replace") as file:
        return " ".join(line.removeprefix("GOFLAGS=").strip() for line in file if line.startswith("GOFLAGS="))
    return ""


def _parse(start: _shims.Start) -> Report | None:
    statuses: dict[tuple[str, str], _Status | None] = {}
    output: dict[tuple[str, str], list[str]] = defaultdict(list)
    for line in start.output.split("\n"):
        if broken := re.match(r"FAIL\t(\S+) \[\w+ failed\]", line):  # before Go 1.24, this is not an event
            statuses[broken[1], ""] = "failed"
        elif line.startswith('{"') and line.endswith("}"):
            event = json.loads(line)
            key = (event.get("Package") or event.get("ImportPath", ""), event.get("Test", ""))
            output[key].append(event.get("Output", ""))
            if event.get("FailedBuild", key[0]) != key[0]:
                output[key] += output[event["FailedBuild"], ""]
            if event["Action"] in ("start", "run", *_STATUSES) and statuses.get(key) != "failed":
                statuses[key] = _STATUSES.get(event["Action"])
    finished = True
    with_failures = {package for (package, name), status in statuses.items() if name and status in ("failed", None)}
    sources = _Sources(start)
    tests = []
    for (package, name), status in statuses.items():
        text = "".join(output[package, name])
        if not name:
            # The testing package prints PASS or FAIL last. `go` prints "ok" for any binary that exits with 0.
            has_run = re.search(r"(?m)^(ok  |FAIL)\t\S+\t", text)
            if status is None or (has_run and not re.search(r"(?m)(PASS|FAIL)$", text)):
                finished = False
            if status == "failed" and package not in with_failures:
                tests.append(sources.result(package, "", "failed", text))
        elif status:
            tests.append(sources.result(package, name, status, text))
        elif not name.startswith("Benchmark"):  # a benchmark that passes has no final event
            finished = False
            if statuses.get((package, "")) == "failed":
                tests.append(sources.result(package, name, "failed", text))
    if not tests and finished and any(re.match(r"--?(bench|fuzz)(=|$)", word) for word in start.args):
        return None
    return Report(tests, finished)


class _Sources:
    """Finds the folders of packages and the definitions of tests."""

    def __init__(self, start: _shims.Start) -> None:
        self._start = start
        chosen = re.match(r"(?:test\0)?--?C[=\0]([^\0]*)", "\0".join(start.args))
        self._cwd = (start.cwd / (chosen[1] if chosen else "")).resolve()
        self._definitions: dict[str, dict[str, tuple[str | None, int]]] = {}
        folders = [self._cwd, *self._cwd.parents]
        for folder in folders[:]:
            used = re.findall(r'(?m)^\s*(?:use\s+)?"?([\w./-]+)"?\s*(?://.*)?$', _read(folder / "go.work"))
            folders += [folder / name for name in used]
        self._modules: dict[str, Path] = {}
        for folder in folders:
            if module := re.search(r'(?m)^module\s+"?([^\s"]+)', _read(folder / "go.mod")):
                self._modules.setdefault(module[1], folder)

    def result(self, package: str, name: str, status: _Status, output: str) -> TestResult:
        file, line = self._tests_in(package).get(name.partition("/")[0], (None, None))
        test_id = f"{package}::{name}".replace(str(self._start.root), "") if name else package
        if status == "passed":
            return TestResult(test_id, status, file, line)
        cause = "".join(each.lstrip(" ") for each in output.splitlines(True) if not re.match(_NOT_A_CAUSE, each))
        message = self._start.shorten(re.split(r"\n+goroutine \d+ \[", cause)[0])
        if not name and (position := re.search(r"(?m)^(\S+\.go):(\d+):", cause)):
            file, line = self._start.relative(self._cwd / position[1]), int(position[2])
        elif file and (position := re.search(rf"(?m)^{re.escape(os.path.basename(file))}:(\d+): ", cause)):
            line = int(position[1])
        rerun = self._rerun(package, name) if status == "failed" else None
        return TestResult(test_id, status, file, line, message, rerun)

    def _rerun(self, package: str, name: str) -> str:
        folder = self._start.relative(self._cwd) or str(self._cwd)
        words = ["go", "test"] if folder == "." else ["go", "test", "-C", folder]
        for flag in re.findall(r"\0(--?tags[=\0][^\0]*|--?(?:race|short)(?=\0|$))", "\0".join(self._start.args)):
            words += flag.split("\0")
        if name:
            words += ["-run", "/".join(f"^{re.escape(part)}$" for part in name.split("/"))]
        files = [word for word in self._start.args if word.endswith(".go")]
        return shlex.join([*words, "-count=1", *(files if package == "command-line-arguments" else [package])])

    def _tests_in(self, package: str) -> dict[str, tuple[str | None, int]]:
        if package not in self._definitions:
            found = self._definitions[package] = {}
            module = max((name for name in self._modules if f"{package}/".startswith(f"{name}/")), key=len, default="")
            folder = self._modules[module] / f".{package.removeprefix(module)}" if module else None
            for path in sorted(folder.glob("*_test.go")) if folder else ():
                file = self._start.relative(path)
                for number, line in enumerate(_read(path).split("\n"), 1):
                    if function := re.match(r"func (\w+)\(", line):
                        found.setdefault(function[1], (file, number))
        return self._definitions[package]


def _read(path: Path) -> str:
    return path.read_text(errors="replace") if os.path.isfile(path) else ""

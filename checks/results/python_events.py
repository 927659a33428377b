"""Reads the events that hooks/python writes for pytest and unittest."""

import json
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from checks.results.python_launch import LAUNCHERS
from checks.results.report import Launch, Report, ReportError, TestResult, read_report_file

Start = dict[str, Any]
"""How a runner was started: its `cwd`, `python`, `argv` and `pythonpath`; maybe `django` and discovery's `top`."""
Rerun = Callable[[Start, str], list[str]]
"""Returns the arguments of `python` that run one test, given the runner's own name for it."""

_PRECEDENCE = {"skipped": 0, "passed": 1, "failed": 2}


def read(launch: Launch, runner: str, rerun: Rerun) -> list[Report]:
    reports = []
    for path in sorted(launch.folder.glob(f"{runner}-*.events")):
        try:
            report = _read_events(launch, path, rerun)
        except (ValueError, LookupError, TypeError) as error:
            raise ReportError(f"The report of {runner} is malformed: {error}") from error
        if report is not None:
            reports.append(report)
    return reports


def kept_options(argv: list[str], *names: str) -> list[str]:
    """Return the named options of a command line, with their values."""
    kept = []
    for index, word in enumerate(argv):
        if word in names:
            kept += argv[index : index + 2]
        elif word.partition("=")[0] in names:
            kept.append(word)
    return kept


def _read_events(launch: Launch, path: Path, rerun: Rerun) -> Report | None:
    start: Start = {}
    expected: set[str] = set()
    results: dict[str, dict[str, Any]] = {}
    ended = False
    # A killed runner can leave half of a last line.
    lines = read_report_file(path).rpartition(b"\n")[0]
    for event in json.loads(b"[%b]" % lines.replace(b"\n", b",")):
        match event["event"]:
            case "passed" | "failed" | "skipped":
                earlier = results.setdefault(event["id"], event)
                if earlier is not event and _PRECEDENCE[event["event"]] > _PRECEDENCE[earlier["event"]]:
                    results[event["id"]] = event
            case "start":
                start.update(event)
            case "cancel":
                return None
            case "expect":
                expected.update(event["ids"])
                ended = False
            case "retry":
                results.pop(event["id"], None)
            case "end":
                ended = True
    root = os.path.realpath(launch.context.checkout.root)
    tests = []
    for name, event in results.items():
        if event["event"] == "passed":
            tests.append(TestResult(_text(name), "passed", event["file"]))
            continue
        command = None
        if event["event"] == "failed" and event["target"] is not None:
            command = _command(launch, root, start, rerun(start, event["target"]))
        message = "\n".join(_text(event["message"]).replace(f"{root}/", "").strip().splitlines()[:8])[:900]
        tests.append(TestResult(_text(name), event["event"], event["file"], event["line"], message, command))
    return Report(tests, ended and expected <= results.keys())


def _text(value: str) -> str:
    """Escape lone surrogates, which cannot be printed or stored."""
    return value.encode(errors="backslashreplace").decode()


def _command(launch: Launch, root: str, start: Start, arguments: list[str]) -> str:
    """Return a shell line that runs Python as the check did, from the root of any checkout."""

    def portable(path: str) -> str:
        return os.path.relpath(path, start["cwd"]) if f"{path}/".startswith(f"{root}/") else path

    python = [portable(start["python"])]
    folders = launch.context.env.get("PATH", "").split(os.pathsep)
    if python[0] == start["python"] and os.path.dirname(python[0]) == folders[0]:
        python = [os.path.basename(python[0])]
    for call in launch.context.invocations:
        if call.launcher in LAUNCHERS and call.program.startswith(("python", "pytest", "coverage", "django")):
            python = [call.launcher, "run", "python"]
    line = shlex.join([*python, *map(portable, arguments)])
    if entries := [*filter(None, [start["pythonpath"], start.get("top")])]:
        paths = os.pathsep.join(map(portable, os.pathsep.join(entries).split(os.pathsep)))
        line = f"PYTHONPATH={shlex.quote(paths)} {line}"
    if start["cwd"] != root:
        line = f"(cd {shlex.quote(os.path.relpath(start['cwd'], root))} && {line})"
    return _text(line)

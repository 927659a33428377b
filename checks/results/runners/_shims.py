"""Puts the shim for `go` or `cargo` on a check's PATH, and reads what hooks/toolchain.py recorded."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from checks.results.report import MAX_REPORT_BYTES, Launch, Report, ReportError, TestResult, read_report_file

MAX_MESSAGE = 900
_HOOKS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "hooks")


class Start(NamedTuple):
    root: Path
    cwd: Path
    args: list[str]
    output: str

    def relative(self, path: Path) -> str | None:
        """Return a path from the checkout's root, or None if it is outside the checkout."""
        real = path.resolve()
        return str(real.relative_to(self.root)) if real.is_relative_to(self.root) else None

    def shorten(self, message: str) -> str:
        return message.replace(f"{self.root}/", "").replace(str(self.root), ".").strip()[:MAX_MESSAGE]


def install(launch: Launch, tool: str, first: Sequence[str] = ()) -> bool:
    """Put the shim first on PATH and return True, unless the tool is not installed: a script may test for that."""
    # The shim's path is the same in every run, because build systems store the path of a tool.
    shim = f"{_HOOKS}/{tool}-shim"
    folders = [folder for folder in launch.env.get("PATH", "").split(os.pathsep) if folder != shim]
    if not any(os.access(f"{folder}/{tool}", os.X_OK) for folder in folders):
        return False
    mode = "fail-fast" if launch.plan.fail_fast else ""
    if launch.plan.keep_going:
        mode = "keep-going"
    settings = {"folder": str(launch.folder), "mode": mode, "first": first, "limit": MAX_REPORT_BYTES}
    launch.env["PATH"] = os.pathsep.join([shim, *folders])
    launch.env["FOREMERGE_SHIM_PYTHON"] = os.path.realpath(sys.executable)
    launch.env[f"FOREMERGE_{tool.upper()}_REPORT"] = json.dumps(settings)
    return True


def read_starts(launch: Launch, tool: str, parse: Callable[[Start], Report | None]) -> list[Report]:
    reports = []
    for path in sorted(launch.folder.glob(f"{tool}-*.start")):
        try:
            header = json.loads(read_report_file(path))
            output = read_report_file(path.with_suffix(".output")).decode(errors="replace")
            start = Start(launch.context.checkout.root.resolve(), Path(header["cwd"]), header["args"], output)
            end = path.with_suffix(".exit")
            code = int(end.read_text()) if end.exists() else None
            report = parse(start)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ReportError(f"The report of `{tool} test` cannot be read: {error}") from error
        tests = report.tests if report else []
        if code and not any(test.status == "failed" for test in tests):
            message = f"{tool} test exited with code {code}\n{start.shorten(output[-MAX_MESSAGE:])}"
            reports.append(Report([*tests, TestResult(f"{tool} test", "failed", message=message)], finished=False))
        elif report:
            reports.append(Report(tests, report.finished and code is not None))
    return reports

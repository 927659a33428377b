"""Writes one start of a runner as JSON lines, as it goes. `checks.results.python_events` reads them."""

from __future__ import annotations

import io
import json
import os
import sys
import time
import traceback
from json import dumps
from os import getpid
from typing import Any

from . import environment
from .imports import RESULTS

active: Recorder | None = None
"""The runner in progress. A runner that starts meanwhile belongs to a test, and reports nothing."""


class Recorder:
    def __init__(self, runner: str, silent: bool = False) -> None:
        global active
        active = self
        environment.hide(os.environ)
        self.plan: dict[str, Any] = {"fail_fast": False, "keep_going": False, "first": [], "root": ""}
        self._pid = getpid()
        self._file = None
        try:
            with open(os.path.join(RESULTS, "python-plan.json"), encoding="utf-8") as plan:
                self.plan = json.load(plan)
            if not silent:
                # Opened once, because a test may mock `open` or the file system.
                self._file = io.FileIO(os.path.join(RESULTS, f"{runner}-{time.time_ns()}-{self._pid}.events"), "a")
        except OSError:  # The process outlived the check, or cannot see its folder.
            pass
        self._first = set(self.plan["first"])
        self._root: str = self.plan["root"]
        self._files: dict[str, str | None] = {}
        self.cwd = os.getcwd()
        pythonpath = os.environ.get("PYTHONPATH")
        self.write("start", cwd=self.cwd, python=sys.executable, argv=sys.argv, pythonpath=pythonpath)

    def write(self, event: str, **fields: Any) -> None:
        self._write_line(dumps({"event": event, **fields}))

    def write_pass(self, test_id: str, file: str | None) -> None:
        """Record a test that passed. `json` encodes a string several times faster than a dictionary."""
        self._write_line(f'{{"event":"passed","id":{dumps(test_id)},"file":{dumps(file)}}}')

    def _write_line(self, line: str) -> None:
        if self._file and getpid() == self._pid:
            self._file.write(f"{line}\n".encode())

    def close(self) -> None:
        global active
        active = None
        environment.expose(os.environ)
        if self._file:
            self._file.close()
            self._file = None

    def relative(self, path: str) -> str | None:
        """Return a file's path from the checkout's root, or None if it is outside."""
        if path not in self._files:
            absolute = os.path.normpath(os.path.join(self.cwd, path))
            inside = [form for form in (absolute, os.path.realpath(absolute)) if form.startswith(self._root + "/")]
            self._files[path] = inside[0][len(self._root) + 1 :] if inside else None
        return self._files[path]

    def portable(self, text: str) -> str:
        return text.replace(self._root, "<root>") if self._root else text

    def runs_first(self, test_id: str) -> bool:
        return test_id in self._first or test_id.partition("::")[0] in self._first

    def failing_line(self, file: str | None, error: BaseException, trace: Any) -> int | None:
        """Return the last line of `file` that the exception passed through."""
        places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(trace)]
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            places.append((error.filename, error.lineno))
        return next((line for path, line in reversed(places) if file and self.relative(path) == file), None)


def describe(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(type(error), error))[:2000]

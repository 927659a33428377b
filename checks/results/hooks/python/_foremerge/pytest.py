"""Records pytest's results, through a plugin that is registered once pytest has read its configuration."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Generator
from typing import Any

from pluggy import HookimplMarker

from . import recorder as recording
from .imports import HOOKS, RESULTS, VARIABLE

hook = HookimplMarker("pytest")
is_worker = False

_INFORMATION_OPTIONS = ("help", "version", "markers", "cacheshow", "showfixtures", "show_fixtures_per_test")
_WORKER_START = f"""
import os, sys
os.environ[{VARIABLE!r}] = {RESULTS!r}
sys.path.insert(0, {HOOKS!r})
import _foremerge.imports
del sys.path[0]
import _pytest.config, _foremerge.pytest
_foremerge.pytest.is_worker = True
_foremerge.pytest.patch(_pytest.config)
"""


def patch(module: Any) -> None:
    original = module._prepareconfig
    if hasattr(original, "__wrapped__"):
        return

    @functools.wraps(original)
    def prepare_config(*args: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        if recording.active:
            return original(*args, **options)
        recorder = recording.Recorder("pytest", silent=is_worker)
        try:
            config = original(*args, **options)
        except BaseException as error:
            if isinstance(error, module.ConftestImportFailure):
                cause = error.__cause__ or error
                file = recorder.relative(str(error.path))
                line = recorder.failing_line(file, cause, cause.__traceback__)
                fields = {"file": file, "line": line, "message": recording.describe(cause), "target": ""}
                recorder.write("result", id=file or "conftest.py", status="failed", **fields)
            recorder.close()
            raise
        config.add_cleanup(recorder.close)
        if any(getattr(config.option, name, None) for name in _INFORMATION_OPTIONS):
            recorder.write("cancel")
        else:
            config.pluginmanager.register(_Plugin(config, recorder), "foremerge-results")
        return config

    module._prepareconfig = prepare_config


class _Plugin:
    def __init__(self, config: Any, recorder: recording.Recorder) -> None:
        self._config = config
        self._recorder = recorder
        self._rootdir = str(getattr(config, "rootpath", None) or config.rootdir)
        self._identities: dict[str, dict[str, Any]] = {}
        self._files: dict[str, tuple[str | None, str]] = {}  # each path from the root, and from the working folder
        self._calls = 0
        self._looped = False
        self._interrupted = False
        if recorder.plan["keep_going"]:
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True
        elif recorder.plan["fail_fast"]:
            config.option.maxfail = 1

    def _identify(self, nodeid: str) -> dict[str, Any]:
        return self._identities.get(nodeid) or self._identity(nodeid)

    def _identity(self, nodeid: str, path: str | None = None) -> dict[str, Any]:
        name, separator, rest = nodeid.partition("::")
        if getattr(self._config.option, "dist", None) == "loadgroup":
            rest = re.sub(r"@[^\]]*$", "", rest)
        path = path or os.path.join(self._rootdir, name)
        if path not in self._files:
            self._files[path] = self._recorder.relative(path), os.path.relpath(path, self._recorder.cwd)
        file, from_cwd = self._files[path]
        test_id = self._recorder.portable(f"{file or name}{separator}{rest}")
        target = from_cwd + separator + rest
        if self._recorder.portable(rest) != rest:
            target = target.partition("[")[0]  # The parameter differs in another checkout.
        return {"id": test_id, "file": file, "target": target}

    def _item_id(self, item: Any) -> str:
        path = str(getattr(item, "path", None) or item.fspath)
        identity = self._identities[item.nodeid] = self._identity(item.nodeid, path)
        return str(identity["id"])

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        yield
        if self._recorder.plan["fail_fast"]:
            items.sort(key=lambda item: not self._recorder.runs_first(self._item_id(item)))

    @hook(trylast=True)
    def pytest_collection_finish(self, session: Any) -> None:
        if not (self._config.option.collectonly or getattr(self._config.option, "setuponly", False)):
            self._recorder.write("expect", ids=[self._item_id(item) for item in session.items])

    @hook(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._recorder.write("expect", ids=[self._identify(nodeid)["id"] for nodeid in ids])

    @hook(optionalhook=True)
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        """Load this plugin in a local worker, which orders the tests and sees their exceptions."""
        if gateway.spec.popen and not gateway.spec.python:
            gateway.remote_exec(_WORKER_START).waitclose()

    @hook(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        self._interrupted |= bool(error)

    def pytest_keyboard_interrupt(self) -> None:
        self._interrupted = True

    def pytest_internalerror(self) -> None:
        self._interrupted = True

    @hook(hookwrapper=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        self._looped = (yield).excinfo is None

    @hook(tryfirst=True)
    def pytest_runtest_call(self) -> None:
        self._calls += 1

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        """Attach the exception to the report, which carries it from a worker and keeps it if the outcome is edited."""
        calls = self._calls
        raised = call.excinfo
        outcome = yield
        raised = call.excinfo or raised  # For a unittest.TestCase, it is set during this hook.
        retried = calls != self._calls
        if raised and not retried and outcome.excinfo is None:
            file = self._identify(item.nodeid)["file"]
            line = self._recorder.failing_line(file, raised.value, raised.tb)
            outcome.get_result()._foremerge_raised = [recording.describe(raised.value), line]

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._record(report, report.outcome)

    @hook(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        is_subtest = hasattr(report, "context")
        if report.outcome not in ("passed", "failed", "skipped"):
            self._recorder.write("retry", id=self._identify(report.nodeid)["id"])
        elif report.failed or (report.passed and hasattr(report, "_foremerge_raised")):
            self._record(report, "failed")
        elif not is_subtest and (report.when == "call" or report.skipped):
            self._record(report, report.outcome)

    def _record(self, report: Any, status: str) -> None:
        test = self._identify(report.nodeid)
        message = ""
        line = None
        if status == "failed":
            message, line = getattr(report, "_foremerge_raised", None) or _read_failure(report, test["file"])
            if message.startswith(("_pytest.", "doctest.")):  # These exceptions have no text of their own.
                message = _read_failure(report, test["file"])[0]
            if line is None and getattr(report, "location", None) and report.location[1] is not None:
                line = report.location[1] + 1
        elif hasattr(report, "wasxfail") and status == "skipped":
            message = f"Expected to fail. {report.wasxfail}"
        elif isinstance(report.longrepr, (tuple, list)):
            message = re.sub(r"^Skipped: ", "", str(report.longrepr[-1]))
        self._recorder.write("result", status=status, message=message, line=line, **test)

    @hook(trylast=True)
    def pytest_sessionfinish(self) -> None:
        if self._looped and not self._interrupted:
            self._recorder.write("end")


def _read_failure(report: Any, file: str | None) -> tuple[str, int | None]:
    """Return the cause and the line of a failure that pytest gives only as text, such as a collection error."""
    text = str(report.longrepr)
    name = re.escape(os.path.basename(file or ""))
    lines = re.findall(rf'(?:^|[/"]){name}(?::|", line )(\d+)', text, re.MULTILINE)
    cause = "\n".join(re.findall(r"^E {1,3}(.*)", text, re.MULTILINE)) or text
    return cause[:2000], int(lines[-1]) if lines else None

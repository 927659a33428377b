"""Records pytest's results, through a plugin that is registered once pytest has read its configuration."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Generator
from typing import Any, NamedTuple

import pluggy

from . import recorder as recording
from .imports import HOOKS, RESULTS, VARIABLE

hook = pluggy.HookimplMarker("pytest")
is_worker = False

# Since pluggy 1.3. Such a wrapper gets the result itself, and costs half as much as one that gets an outcome.
_HAS_PLAIN_WRAPPERS = hasattr(pluggy, "Result")
_outer_wrapper = hook(wrapper=True, tryfirst=True) if _HAS_PLAIN_WRAPPERS else hook(hookwrapper=True, tryfirst=True)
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
                recorder.write("failed", id=file or "conftest.py", **fields)
            recorder.close()
            raise
        config.add_cleanup(recorder.close)
        if any(getattr(config.option, name, None) for name in _INFORMATION_OPTIONS):
            recorder.write("cancel")
        else:
            config.pluginmanager.register(_Plugin(config, recorder), "foremerge-results")
        return config

    module._prepareconfig = prepare_config


class _Identity(NamedTuple):
    id: str
    file: str | None
    """From the checkout's root."""
    path: str
    name: str
    """What follows the file in the node id, from its `::`."""


class _Plugin:
    def __init__(self, config: Any, recorder: recording.Recorder) -> None:
        self._config = config
        self._recorder = recorder
        self._rootdir = str(getattr(config, "rootpath", None) or config.rootdir)
        self._identities: dict[str, _Identity] = {}
        self._has_groups = getattr(config.option, "dist", None) == "loadgroup"
        self._calls = 0
        self._looped = False
        self._interrupted = False
        if recorder.plan["keep_going"]:
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True
        elif recorder.plan["fail_fast"]:
            config.option.maxfail = 1

    def _identify(self, nodeid: str) -> _Identity:
        return self._identities.get(nodeid) or self._identity(nodeid)

    def _identity(self, nodeid: str, path: str | None = None) -> _Identity:
        name, separator, rest = nodeid.partition("::")
        if self._has_groups:
            rest = re.sub(r"@[^\]]*$", "", rest)
        path = path or os.path.join(self._rootdir, name)
        file = self._recorder.relative(path)
        return _Identity(self._recorder.portable(f"{file or name}{separator}{rest}"), file, path, separator + rest)

    def _item_id(self, item: Any) -> str:
        nodeid = item.nodeid
        identity = self._identities[nodeid] = self._identity(nodeid, str(getattr(item, "path", None) or item.fspath))
        return identity.id

    def _target(self, path: str, name: str) -> str:
        """Return the argument that makes pytest run only this test."""
        if self._recorder.portable(name) != name:
            name = name.partition("[")[0]  # The parameter differs in another checkout.
        return os.path.relpath(path, self._recorder.cwd) + name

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
        self._recorder.write("expect", ids=[self._identify(nodeid).id for nodeid in ids])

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

    @_outer_wrapper
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, Any]:
        """Attach the exception to the report, which carries it from a worker and keeps it if the outcome is edited."""
        calls = self._calls
        raised = call.excinfo
        result = yield
        raised = call.excinfo or raised  # For a unittest.TestCase, it is set during this hook.
        retried = calls != self._calls
        if raised and not retried:
            report = result if _HAS_PLAIN_WRAPPERS else result.get_result()
            line = self._recorder.failing_line(self._identify(item.nodeid).file, raised.value, raised.tb)
            report._foremerge_raised = [recording.describe(raised.value), line]
        return result

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._record(report, report.outcome)

    @hook(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        outcome = report.outcome
        if outcome == "passed" and not hasattr(report, "_foremerge_raised"):
            if report.when == "call" and not _is_subtest(report):
                test = self._identify(report.nodeid)
                self._recorder.write_pass(test.id, test.file)
        elif outcome in ("passed", "failed"):
            self._record(report, "failed")
        elif outcome != "skipped":
            self._recorder.write("retry", id=self._identify(report.nodeid).id)
        elif not _is_subtest(report):
            self._record(report, outcome)

    def _record(self, report: Any, status: str) -> None:
        test_id, file, path, name = self._identify(report.nodeid)
        message = ""
        line = None
        if status == "failed":
            message, line = getattr(report, "_foremerge_raised", None) or _read_failure(report, file)
            if message.startswith(("_pytest.", "doctest.")):  # These exceptions have no text of their own.
                message = _read_failure(report, file)[0]
            if line is None and getattr(report, "location", None) and report.location[1] is not None:
                line = report.location[1] + 1
        elif hasattr(report, "wasxfail") and status == "skipped":
            message = f"Expected to fail. {report.wasxfail}"
        elif isinstance(report.longrepr, (tuple, list)):
            message = re.sub(r"^Skipped: ", "", str(report.longrepr[-1]))
        self._recorder.write(status, id=test_id, file=file, line=line, message=message, target=self._target(path, name))

    @hook(trylast=True)
    def pytest_sessionfinish(self) -> None:
        if self._looped and not self._interrupted:
            self._recorder.write("end")


def _is_subtest(report: Any) -> bool:
    return hasattr(report, "context")


def _read_failure(report: Any, file: str | None) -> tuple[str, int | None]:
    """Return the cause and the line of a failure that pytest gives only as text, such as a collection error."""
    text = str(report.longrepr)
    name = re.escape(os.path.basename(file or ""))
    lines = re.findall(rf'(?:^|[/"]){name}(?::|", line )(\d+)', text, re.MULTILINE)
    cause = "\n".join(re.findall(r"^E {1,3}(.*)", text, re.MULTILINE)) or text
    return cause[:2000], int(lines[-1]) if lines else None

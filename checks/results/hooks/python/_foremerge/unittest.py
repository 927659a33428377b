"""Records the results of unittest and of the runners that are built on it, such as Django's."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import recorder as recording

_waiting: recording.Recorder | None = None
"""The recorder of a runner that has started, while it neither loads nor runs tests."""


def patch_main(module: Any) -> None:
    _wrap(module.TestProgram, "__init__", _run_program)
    _wrap(module.TestProgram, "createTests", _load)


def patch_django(module: Any) -> None:
    _wrap(module.DiscoverRunner, "run_tests", _run_program)
    _wrap(module.DiscoverRunner, "build_suite", _load)


def patch_suite(module: Any) -> None:
    """Observe the outermost suite. Every runner calls one, whatever its class of result."""
    _wrap(module.BaseTestSuite, "__call__", _run_suite)
    _wrap(module.TestSuite, "run", _run_suite)


def _wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name, None)
    if original is None:
        return

    @functools.wraps(original)
    def method(*args: Any, **options: Any) -> Any:
        if recording.active and not _waiting:
            return original(*args, **options)
        return wrapper(original, *args, **options)

    setattr(owner, name, method)


@contextlib.contextmanager
def _runner() -> Iterator[recording.Recorder]:
    """Yield the recorder of the runner that has started, or of a new one."""
    global _waiting
    if _waiting:
        yield _waiting
        return
    recorder = _waiting = recording.Recorder("unittest")
    try:
        yield recorder
    finally:
        _waiting = None
        recorder.close()


@contextlib.contextmanager
def _project_code() -> Iterator[recording.Recorder]:
    """Ignore the runners that start inside this block."""
    global _waiting
    with _runner() as recorder:
        _waiting = None
        try:
            yield recorder
        finally:
            _waiting = recorder


def _run_program(original: Any, program: Any, *args: Any, **options: Any) -> Any:
    with _runner() as recorder:
        if hasattr(program, "build_suite"):
            recorder.write("start", django=True)
            if recorder.plan["keep_going"] or recorder.plan["fail_fast"]:
                program.failfast = not recorder.plan["keep_going"]
        elif {"-h", "--help"} & set(sys.argv[1:]):
            recorder.write("cancel")
        return original(program, *args, **options)


def _load(original: Any, *args: Any, **options: Any) -> Any:
    with _project_code() as recorder:
        before = list(sys.path)
        try:
            return original(*args, **options)
        except Exception as error:
            _record_crash(recorder, error)
            raise
        finally:
            added = [entry for entry in sys.path if entry not in before and entry != recorder.cwd]
            recorder.write("start", top=os.pathsep.join(map(str, added)))


def _record_crash(recorder: recording.Recorder, error: Exception) -> None:
    """Record a named module that does not load. unittest itself reports only an ImportError."""
    import traceback

    codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    loading = [index for index, code in enumerate(codes) if code.co_name == "loadTestsFromName"]
    paths = [code.co_filename for code in codes[loading[0] :] if code.co_name == "<module>"] if loading else []
    path = paths[0] if paths else getattr(error, "filename", None)
    file = recorder.relative(path) if isinstance(path, str) else None
    if file:
        line = recorder.failing_line(file, error, error.__traceback__)
        message = recording.describe(error)
        recorder.write("failed", id=file, file=file, line=line, message=message, target=None)


def _run_suite(original: Any, suite: Any, *args: Any, **options: Any) -> Any:
    result: Any = args[0] if args else options.get("result")
    with _project_code() as recorder:
        if not hasattr(result, "__dict__"):
            recorder.write("cancel")
            return original(suite, *args, **options)
        observer = _Observer(recorder, suite)
        if recorder.plan["keep_going"]:
            result.failfast = False
        elif recorder.plan["fail_fast"]:
            result.failfast = True
            observer.reorder(suite)
        with observer.watching(result):
            returned = original(suite, *args, **options)
        if not getattr(result, "shouldStop", False):
            recorder.write("end")
        return returned


def _children(suite: Any) -> list[Any] | None:
    """Return a suite's own list of members, or None for a test. Iterating could use up a lazy suite."""
    if not hasattr(suite, "addTest"):
        return None
    members = getattr(suite, "subsuites", None) or getattr(suite, "_tests", None)
    return members if isinstance(members, list) else []


def _leaves(test: Any) -> list[Any]:
    children = _children(test)
    if children is None:
        return [test] if hasattr(test, "id") else []
    return [leaf for child in children for leaf in _leaves(child)]


class _Observer:
    def __init__(self, recorder: recording.Recorder, suite: Any) -> None:
        self._recorder = recorder
        self._files: dict[type, str | None] = {}
        self._tests = [self._identify(test) for test in _leaves(suite)]
        recorder.write("expect", ids=[test["id"] for test in self._tests])

    def reorder(self, suite: Any) -> bool:
        """Move the last failures to the front of each suite. Return whether `suite` has one."""
        children = _children(suite)
        if children is None:
            return hasattr(suite, "id") and self._recorder.runs_first(self._identify(suite)["id"])
        first = {id(child) for child in children if self.reorder(child)}
        children.sort(key=lambda child: (_database_phase(child), id(child) not in first))
        return bool(first)

    def _identify(self, test: Any) -> dict[str, Any]:
        kind = type(test)
        method = getattr(test, "_testMethodName", "")
        if kind.__module__ == "unittest.loader":  # It replaces a module that failed to load or skipped itself.
            file = self._module_file(method)
            return {"id": file or method, "file": file, "target": method}
        if kind not in self._files:
            path = getattr(sys.modules.get(kind.__module__), "__file__", None)
            self._files[kind] = self._recorder.relative(path) if path and "-packages/" not in path else None
        file = self._files[kind]
        if not file or not method:
            return {"id": self._recorder.portable(test.id()), "file": None, "target": test.id()}
        test_id = self._recorder.portable(f"{file}::{kind.__qualname__}::{method}")
        return {"id": test_id, "file": file, "target": f"{kind.__module__}.{kind.__qualname__}.{method}"}

    def _module_file(self, name: str) -> str | None:
        stems = (os.path.join(entry, *name.split(".")) for entry in sys.path)
        paths = (stem + ending for stem in stems for ending in (".py", "/__init__.py"))
        return next((self._recorder.relative(path) for path in paths if os.path.isfile(path)), None)

    def _affected(self, test: Any) -> list[dict[str, Any]]:
        """Return the tests that an outcome applies to. That of `setUpClass` applies to the whole class."""
        if type(test).__name__ == "_SubTest":
            return [self._identify(test.test_case)]
        fixture = re.fullmatch(r"(setUp|tearDown)\w+ \((.+)\)", test.id())
        if type(test).__name__ == "_ErrorHolder" and fixture:
            tests = [test for test in self._tests if test["target"].startswith(fixture[2] + ".")]
            if tests:
                return tests if fixture[1] == "setUp" else tests[-1:]
        return [self._identify(test)]

    def _record(self, test: Any, status: str, message: str = "", error: Any = None) -> None:
        for fields in self._affected(test):
            line = None
            if error and isinstance(error[1], BaseException):
                message = recording.describe(error[1])
                line = self._recorder.failing_line(fields["file"], error[1], error[2])
                if type(test).__module__ == "unittest.loader":  # The real traceback is in the message.
                    text = str(error[1]).strip()
                    lines = re.findall(rf'/{re.escape(fields["id"])}", line (\d+)', text)
                    line = int(lines[-1]) if lines else None
                    message = text.rpartition("\n")[2]
            self._recorder.write(status, message=message, line=line, **fields)

    def _record_subtest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self._record(test, "failed", error=err)

    @contextlib.contextmanager
    def watching(self, result: Any) -> Iterator[None]:
        listeners: dict[str, Callable[..., None]] = {
            "addSuccess": lambda test: self._record(test, "passed"),
            "addFailure": lambda test, err: self._record(test, "failed", error=err),
            "addError": lambda test, err: self._record(test, "failed", error=err),
            "addSkip": lambda test, reason="": self._record(test, "skipped", str(reason)),
            "addExpectedFailure": lambda test, err: self._record(test, "skipped", "Expected to fail."),
            "addUnexpectedSuccess": lambda test: self._record(test, "failed", "Passed, but is expected to fail."),
            "addSubTest": self._record_subtest,
        }
        names = [name for name in listeners if hasattr(result, name)]
        own = {name: vars(result)[name] for name in names if name in vars(result)}
        for name in names:
            setattr(result, name, _listened(getattr(result, name), listeners[name]))
        try:
            yield
        finally:
            for name in names:
                vars(result).pop(name, None)
            vars(result).update(own)


def _listened(method: Any, listener: Callable[..., None]) -> Callable[..., Any]:
    def call(*args: Any, **options: Any) -> Any:
        with contextlib.suppress(TypeError):  # A custom signature. The test then counts as not run.
            listener(*args, **options)
        return method(*args, **options)

    return call


def _database_phase(test: Any) -> int:
    """Return Django's order for a test: those that empty the database must follow those that roll it back."""
    django = sys.modules.get("django.test.testcases")
    return int(bool(django and not all(isinstance(leaf, django.TestCase) for leaf in _leaves(test))))

"""Results from the JUnit XML file that a check's `report` key names."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from checks.context import CheckContext
from checks.results.report import Launch, Report, ReportError, TestResult, read_report_file

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


def prepare(launch: Launch) -> None:
    if name := launch.context.check.report:
        (launch.folder / "junit-before").write_text(file_version(launch.context.checkout.root / name))


def read(launch: Launch) -> list[Report]:
    name = launch.context.check.report
    if not name:
        return []
    root = launch.context.checkout.root
    if not (root / name).is_file():
        raise ReportError(f"The check did not write its test report {name}")
    if file_version(root / name) == (launch.folder / "junit-before").read_text():
        raise ReportError(f"The test report {name} is from an earlier run: the check did not write it")
    try:
        return [Report(parse(read_report_file(root / name), root, launch.context.cwd), finished=True)]
    except (OSError, ValueError) as error:
        raise ReportError(f"The test report {name} cannot be read: {error}") from error


def is_started_by(context: CheckContext) -> bool:
    return bool(context.check.report)


def parse(data: bytes, root: Path, cwd: Path) -> list[TestResult]:
    """Return the tests of a JUnit document, in order. Raise ValueError if it is not one."""
    document = _parse_xml(data)
    if document.tag not in ("testsuites", "testsuite"):
        raise ValueError(f"it starts with <{document.tag[:40]}>, not <testsuites> or <testsuite>")
    tests = []
    pending: list[tuple[Element, tuple[str, ...], str | None]] = [(document, (), None)]
    while pending:
        element, suites, file = pending.pop()
        file = element.get("file") or element.get("filepath") or file
        if element.tag == "testcase":
            tests.append(_test(element, suites, _relative(file, root, cwd), root))
            continue
        if element.tag == "testsuite":
            suites = (*suites, element.get("name", ""))
        if _problem(element) is not None:  # The suite itself failed, for example while it loaded.
            tests.append(_test(element, suites[:-1], _relative(file, root, cwd), root))
        members = [child for child in element if child.tag in ("testsuites", "testsuite", "testcase")]
        pending += [(child, suites, file) for child in reversed(members)]
    if not any(test.status == "failed" for test in tests):
        for suite in (document, *document.iter("testsuite")):
            if any(_number(suite.get(count)) for count in ("failures", "errors")) and not _has_retries(suite):
                message = "The suite counts failures, but lists no failed test"
                return [*tests, TestResult(_portable(suite.get("name") or "suite", root), "failed", message=message)]
    return tests


def _parse_xml(data: bytes) -> Element:
    from xml.etree.ElementTree import TreeBuilder
    from xml.parsers import expat

    builder = TreeBuilder()
    depth = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > 100:
            raise ValueError("it is nested more than 100 levels deep")
        builder.start(tag.rpartition(":")[2], attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag.rpartition(":")[2])

    def refuse_entity(*_: object) -> None:
        raise ValueError("it declares an XML entity")

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(f"it is not well-formed XML ({error})") from error
    return builder.close()


def _test(case: Element, suites: tuple[str, ...], file: str | None, root: Path) -> TestResult:
    parts = [_portable(part or "", root) for part in (file, *suites, case.get("classname"), case.get("name"))]
    test_id = "::".join(dict.fromkeys(filter(None, parts))) or "unnamed"
    problem = _problem(case)
    skip = case.find("skipped")
    state = (case.get("status") or "").lower()
    test = TestResult(test_id, "passed", file, _number(case.get("line")))
    if problem is not None or state in ("failed", "failure", "fail", "error"):
        return test._replace(status="failed", message=_message(problem, root))
    if skip is not None or state in ("skipped", "disabled", "notrun", "ignored", "pending"):
        return test._replace(status="skipped", message=_message(skip, root))
    return test


def _problem(element: Element) -> Element | None:
    return next((child for child in element if child.tag in ("failure", "error")), None)


def _has_retries(suite: Element) -> bool:
    """Whether a test passed on a retry. Some writers count its earlier attempts as failures."""
    return any(element.tag in ("flakyFailure", "flakyError") for element in suite.iter())


def _message(element: Element | None, root: Path) -> str:
    if element is None:
        return ""
    text = element.get("message") or (element.text or "").strip() or element.get("type", "")
    return "\n".join(_portable(text, root).splitlines()[:8])[:900]


def _number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and len(text) < 10 else None


def _portable(text: str, root: Path) -> str:
    return text.replace(f"{root}/", "").replace(str(root), "<root>")


def _relative(file: str | None, root: Path, cwd: Path) -> str | None:
    """Return a path from the checkout's root. Writers give it from the root or from their working folder."""
    if not file:
        return None
    path = os.path.relpath(cwd / file if os.path.exists(cwd / file) else root / file, root)
    return None if path.startswith("../") else path


def file_version(path: Path) -> str:
    """Return a text that changes whenever the file is written."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

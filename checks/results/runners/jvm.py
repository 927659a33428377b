"""Results from the JUnit XML files that Maven and Gradle write, one for each test class."""

import json
import os
import re
from pathlib import Path

from checks.context import CheckContext
from checks.files.kinds import INSTALLS
from checks.results.report import Launch, Report, ReportError, read_report_file
from checks.results.runners import junit

_PROGRAMS = ("mvn", "mvnw", "mvnd", "gradle", "gradlew")
_TEST_GOAL = r"(?:.*:)?(?:test\w*|\w+Test|check|build|package|integration-test|verify|install)"
_REPORTS = ("surefire-reports/TEST-*.xml", "failsafe-reports/TEST-*.xml", "test-results/*/TEST-*.xml")


def prepare(launch: Launch) -> None:
    if not is_started_by(launch.context):
        return
    # Gradle skips a test task that is up to date, and then writes no report. Without its binary results, it is not.
    for path in _outputs(launch, "test-results/*/binary/*.bin"):
        path.unlink(missing_ok=True)
    versions = {str(path): junit.file_version(path) for path in _outputs(launch, *_REPORTS)}
    (launch.folder / "jvm-before").write_text(json.dumps(versions))


def read(launch: Launch) -> list[Report]:
    if not is_started_by(launch.context):
        return []
    before = json.loads((launch.folder / "jvm-before").read_text())
    root = launch.context.checkout.root
    reports = []
    for path in _outputs(launch, *_REPORTS):
        if junit.file_version(path) != before.get(str(path)):
            try:
                reports.append(Report(junit.parse(read_report_file(path), root, launch.context.cwd), finished=True))
            except (OSError, ValueError) as error:
                raise ReportError(f"The test report {path.relative_to(root)} cannot be read: {error}") from error
    return reports


def is_started_by(context: CheckContext) -> bool:
    calls = (call for call in context.invocations if call.program in _PROGRAMS)
    return any(re.fullmatch(_TEST_GOAL, word) for call in calls for word in call.argv[1:])


def _outputs(launch: Launch, *patterns: str) -> list[Path]:
    """Return the files that match in each module's `target` or `build` folder."""
    found: list[Path] = []
    for folder, children, _ in os.walk(launch.context.checkout.root):
        if os.path.basename(folder) in ("target", "build") and folder != str(launch.context.checkout.root):
            found += [path for pattern in patterns for path in Path(folder).glob(pattern)]
            children.clear()
        sources = ("test", "main") if os.path.basename(folder) == "src" else ()
        children[:] = [
            name
            for name in children
            if name[0] != "." and name not in (*sources, *INSTALLS) and not os.path.exists(f"{folder}/{name}/.git")
        ]
    return sorted(found)

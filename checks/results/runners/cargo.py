"""Reads the results of `cargo test` from its output, because stable Rust has no report format for tests."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from checks.context import CheckContext
from checks.results.report import Launch, Report, TestResult
from checks.results.runners import _shims

_Status = Literal["passed", "failed", "skipped"]
_Artifact = dict[str, Any]
_DOC_TEST = r"(.+?) - (.*?) ?\(line (\d+)\)(.*)"


def prepare(launch: Launch) -> None:
    _shims.install(launch, "cargo")


def read(launch: Launch) -> list[Report]:
    return _shims.read_starts(launch, "cargo", _parse)


def is_started_by(context: CheckContext) -> bool:
    calls = (call for call in context.invocations if call.program == "cargo" and "--no-run" not in call.argv)
    return any([word for word in call.argv[1:] if word[:1] not in "+-"][:1] in (["test"], ["t"]) for call in calls)


def _parse(start: _shims.Start) -> Report:
    output = re.sub(r"\x1b(\[[\d;]*m|\(B)", "", start.output)
    build, _, run = output.partition('{"reason":"build-finished"')
    binaries: dict[str, _Artifact] = {}
    libraries: dict[str, _Artifact] = {}
    for line in build.split("\n"):
        if line.startswith('{"reason":"compiler-artifact"'):
            artifact = json.loads(line)
            if artifact["executable"]:
                binaries[Path(artifact["executable"]).name] = artifact
            if artifact["target"]["doctest"]:  # a dependency with the same name is built earlier
                libraries[artifact["target"]["name"].replace("-", "_")] = artifact
    targets: list[tuple[_Target, list[str]]] = []
    for line in run.split("\n"):
        binary = re.search(r" {5}Running .*?([\w-]+-[0-9a-f]{16})\b", line)
        library = re.search(r" {3}Doc-tests (\S+)$", line)
        if binary and binary[1] in binaries and "--crate-name" not in line:
            targets.append((_Target(start, binaries.pop(binary[1]), is_doc=False), []))
        elif library and library[1].replace("-", "_") in libraries:
            targets.append((_Target(start, libraries.pop(library[1].replace("-", "_")), is_doc=True), []))
        elif targets:
            targets[-1][1].append(line)
    reports = [target.read(lines) for target, lines in targets]
    tests = [test for report in reports for test in report.tests]
    if not targets:
        tests += _build_failures(start, output)
    return Report(tests, all(report.finished for report in reports))


def _build_failures(start: _shims.Start, output: str) -> Iterator[TestResult]:
    error = re.search(r"(?m)^error.*(?:\n +--> (.+):(\d+):\d+)?(?:\n[ \d].*)*", output)
    file = _find(start, start.cwd, error[1]) if error and error[1] else None
    line = int(error[2]) if error and file else None
    failure = r"(?m)^error: (?:could not compile|failed to run custom build command for) `([^` ]+)"
    for package in dict.fromkeys(re.findall(failure, output)):
        manifest = _find(start, start.cwd, "Cargo.toml") or "Cargo.toml"
        rerun = shlex.join([*_command(manifest), "-p", package, "--no-run"])
        yield TestResult(package, "failed", file, line, start.shorten(error[0] if error else ""), rerun)


def _find(start: _shims.Start, folder: Path, path: str) -> str | None:
    """Find a path that is relative to the Cargo workspace, which is `folder` or a folder above it."""
    found = (start.relative(each / path) for each in (folder, *folder.parents) if (each / path).is_file())
    return next(found, None)


def _command(manifest: str) -> list[str]:
    return ["cargo", "test"] if manifest == "Cargo.toml" else ["cargo", "test", "--manifest-path", manifest]


class _Target:
    """One test binary, or the doc-tests of one library."""

    def __init__(self, start: _shims.Start, artifact: _Artifact, *, is_doc: bool) -> None:
        self._start = start
        self._is_doc = is_doc
        self._manifest = Path(artifact["manifest_path"])
        self._source = Path(artifact["target"]["src_path"])
        self._id = start.relative(self._source) or artifact["target"]["name"]
        self._functions: dict[Path, dict[str, int]] = {}
        self._rerun = _command(start.relative(self._manifest) or str(self._manifest))
        if features := [name for name in artifact["features"] if name != "default"]:
            self._rerun += ["--features", ",".join(features)]
        self._rerun += [flag for flag in ("--release", "--no-default-features") if flag in start.args]
        kind = artifact["target"]["kind"][0]
        if kind in ("bin", "test", "bench", "example"):
            self._rerun += [f"--{kind}", artifact["target"]["name"]]
        else:
            self._rerun.append("--doc" if is_doc else "--lib")

    def read(self, lines: list[str]) -> Report:
        text = "\n".join(lines)
        outcomes, finished = _outcomes(lines)
        sections = re.split(r"(?m)^---- (.+) stdout ----$", text)
        messages = dict(zip(sections[1::2], sections[2::2], strict=True))
        tests = [self._result(name, status, messages.get(name, note)) for name, (status, note) in outcomes.items()]
        if self._is_doc:
            tests = list(_numbered(tests))
        whole = TestResult(self._id, "passed", self._start.relative(self._source))
        # Cargo says this last. Before a summary, it is the output of a test.
        has_failed = re.search(r"error: (doc)?test failed, to rerun", text.rpartition("test result: ")[2])
        if has_failed and not any(test.status == "failed" for test in tests):
            message = self._start.shorten(text[-_shims.MAX_MESSAGE :])
            tests.append(whole._replace(status="failed", message=message, rerun=shlex.join(self._rerun)))
        elif not re.search(r"(?m)running \d+ tests?$", text):
            # With `harness = false` the binary is one test. Any other binary ended before its harness started.
            finished = bool(re.search(r"\bharness\s*=\s*false", self._manifest.read_text(errors="replace")))
            if finished:
                tests.append(whole)
        return Report(tests, finished)

    def _result(self, name: str, status: _Status, output: str) -> TestResult:
        line: int | None
        if self._is_doc and (doc := re.fullmatch(_DOC_TEST, name)):
            file, line = _find(self._start, self._manifest.parent, doc[1]), int(doc[3])
            test_id = f"{file or self._id} - {doc[2] or '(crate)'}{doc[4]}"
            selection = [doc[2].partition("<")[0] or Path(doc[1]).name]  # rustdoc splits a filter at spaces
        else:
            file, line = self._definition(name)
            test_id = f"{self._id}::{name}"
            selection = ["--exact", name]
        if status != "failed":
            return TestResult(test_id, status, file, line, self._start.shorten(output))
        output = re.split(r"(?m)^(?:failures:$|stack backtrace:|note: run with `RUST_BACKTRACE)", output)[0]
        if panic := re.search(r"(?m)^thread .* panicked at (.+):(\d+):\d+:$", output):
            output = output[panic.end() :]
            if file and not self._is_doc and _find(self._start, self._manifest.parent, panic[1]) == file:
                line = int(panic[2])
        rerun = shlex.join([*self._rerun, "--", *selection])
        return TestResult(test_id, status, file, line, self._start.shorten(output), rerun)

    def _definition(self, name: str) -> tuple[str | None, int | None]:
        """Find a test in the file of its innermost module that has a file."""
        parts = name.split("::")
        for depth in reversed(range(len(parts))):
            module = self._source.parent.joinpath(*parts[:depth])
            for path in (Path(f"{module}.rs"), module / "mod.rs") if depth else (self._source,):
                if path not in self._functions:
                    lines = path.read_text(errors="replace").split("\n") if path.is_file() else []
                    found = ((re.findall(r"\bfn (\w+)", line), number) for number, line in enumerate(lines, 1))
                    self._functions[path] = {function: number for functions, number in found for function in functions}
                # A macro such as rstest makes a module of the function, with a test for each case.
                for part in reversed(parts[depth:]):
                    if part in self._functions[path]:
                        return self._start.relative(path), self._functions[path][part]
        return None, None


def _outcomes(lines: list[str]) -> tuple[dict[str, tuple[_Status, str]], bool]:
    """Return each test's status with the reason for a skip, and whether the harness reached its summary.

    Uncaptured output can come between a test's name and its status, so the final list of failures decides.
    """
    endings: dict[str, str] = {}
    failed: set[str] = set()
    running: list[int] = []  # the test count of this harness, then of each harness that one of its tests started
    section = ""
    for line in lines:
        if not section and (opening := re.search(r"running (\d+) tests?$", line)):
            running.append(int(opening[1]))
        elif summary := re.match(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured", line):
            total = sum(map(int, summary.groups()))
            while total in running and running.pop() != total:
                pass
            section = section if running else ""
        elif len(running) != 1:
            continue
        elif line in ("failures:", "successes:"):
            section = line
        elif section == "failures:" and line.startswith("    "):
            failed.add(line[4:])
        elif not section and (
            test := re.search(r"test (\S+|\S.* \(line \d+\).*?)(?: - should panic)? \.\.\. ?(.*)", line)
        ):
            endings[test[1]] = test[2]
    outcomes: dict[str, tuple[_Status, str]] = {}
    for name, ending in endings.items():
        if ending.startswith("FAILED") or (name in failed and ending != "ok"):
            outcomes[name] = ("failed", "")
        elif re.match(r"ignored(,|$)", ending):
            outcomes[name] = ("skipped", ending.removeprefix("ignored").lstrip(", "))
        elif ending == "ok" or not running:
            outcomes[name] = ("passed", "")
    return outcomes, not running


def _numbered(tests: list[TestResult]) -> Iterator[TestResult]:
    """Number the doc-tests of one item in source order, since rustdoc tells them apart only by line."""
    seen: Counter[str] = Counter()
    for test in sorted(tests, key=lambda test: test.line or 0):
        seen[test.id] += 1
        yield test._replace(id=f"{test.id} #{seen[test.id]}") if seen[test.id] > 1 else test

"""Runs `go test` or `cargo test` for a shim, records its output, and prints what the caller expects to see.

It runs as a script with only the standard library. Each start writes NAME.start (folder and arguments), NAME.output,
and at the end NAME.exit.
"""

import json
import os
import re
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

# Other runners set these for their tests.
_INSIDE_A_TEST = ("PYTEST_CURRENT_TEST", "JEST_WORKER_ID", "VITEST_WORKER_ID", "NODE_TEST_CONTEXT")
_CARGO_STATUS = rb" *(Compiling|Finished|Running|Doc-tests|Fresh|Blocking|Locking|Updating|Downloading|Downloaded) "


class GoPrinter:
    """Turns the events of `go test -json` back into the output of `go test`."""

    def __init__(self, is_verbose: bool) -> None:
        self._is_verbose = is_verbose
        self._pending: dict[str, dict[str, list[str]]] = {}

    def __call__(self, line: bytes) -> None:
        try:
            event = json.loads(line)
            action, text = event["Action"], event.get("Output", "")
        except (ValueError, TypeError, KeyError):
            _write(1, line)
            return
        if action == "build-output":
            _write(2, text.encode())
        elif self._is_verbose:
            _write(1, text.encode())
        else:
            self._summarize(event.get("Package", ""), event.get("Test", ""), action, text)

    def _summarize(self, package: str, test: str, action: str, text: str) -> None:
        tests = self._pending.setdefault(package, {})
        if text.startswith("--- FAIL"):
            tests.setdefault(test, []).insert(0, text)
        elif action == "output" and not text.startswith("=== "):
            tests.setdefault(test, []).append(text)
        elif action in ("pass", "skip") and test:
            tests.pop(test, None)
        elif action in ("pass", "skip", "fail") and not test:
            summary = "".join(tests.pop("", [])).splitlines(keepends=True)
            lines = [line for name in sorted(tests) for line in tests[name]] + summary
            _write(1, "".join(lines if action == "fail" else summary[-1:]).encode())
            del self._pending[package]


class CargoPrinter:
    """Splits Cargo's merged output into its two streams again, without what only the report needs."""

    def __init__(self, is_quiet: bool, wants_json: bool) -> None:
        self._is_quiet = is_quiet
        self._wants_json = wants_json
        self._is_building = True

    def __call__(self, line: bytes) -> None:
        plain = re.sub(rb"\x1b(\[[\d;]*m|\(B)", b"", line)
        if self._is_building and line.startswith(b'{"reason":'):
            self._is_building = not line.startswith(b'{"reason":"build-finished"')
            if self._wants_json:
                _write(1, line)
        elif re.match(_CARGO_STATUS, plain) and plain.startswith(b" "):
            self._is_building = self._is_building and b"Finished" not in plain
            if not self._is_quiet:
                _write(2, line)
        elif not (self._is_quiet and re.match(rb"test .* \.\.\. (ok|ignored.*)$", plain)):
            _write(2 if self._is_building or plain.startswith(b"error: ") else 1, line)


Run = tuple[list[str], Callable[[bytes], None]]


def go(args: list[str], mode: str, first: list[str]) -> Run | None:
    """Return the arguments and the printer for `go test`, or None for a command that runs no tests."""
    start = args.index("test") + 1 if "test" in args else 0
    if not re.fullmatch(r"(--?C[=\0][^\0]*\0)?test", "\0".join(args[:start])):
        return None
    if args[start:] and re.match(r"--?C(=|$)", args[start]):  # Go requires -C to be the first flag
        start += 1 if "=" in args[start] else 2
    end = args.index("-args") if "-args" in args else len(args)
    own = args[start:end]
    words = [*os.environ.get("GOFLAGS", "").split(), *own]
    values = dict(word.lstrip("-").removeprefix("test.").partition("=")[::2] for word in words if word.startswith("-"))
    flags = {name for name, value in values.items() if value != "false"}
    if flags & {"c", "n", "h", "help", "list"}:
        return None
    added = ["-json"] if "count" in flags else ["-json", "-count=1"]
    own = [word for word in own if not re.match(r"--?json(=|$)", word)]
    if mode and (mode == "fail-fast" or "failfast" in flags):
        own = [word for word in own if not re.match(r"--?(test\.)?failfast(=|$)", word)]
        added.append("-failfast" if mode == "fail-fast" else "-failfast=false")
    if first and "./..." in own and start == 1 and "tags" not in flags:
        # Go starts packages in the order of its arguments, and tests a repeated one only once.
        listed = subprocess.run(["go", "list", "./..."], capture_output=True, text=True).stdout.split()
        position = own.index("./...")
        if position == 0 or not re.fullmatch(r"--?coverpkg", own[position - 1]):
            own[position:position] = [package for package in first if package in listed]
    command = [*args[:start], *added, *own, *args[end:]]
    if "json" in flags:
        return command, lambda line: _write(1, line)
    return command, GoPrinter(is_verbose=bool(flags & {"v", "bench", "fuzz"}))


def cargo(args: list[str], mode: str, first: list[str]) -> Run | None:
    """Return the arguments and the printer for `cargo test`, or None for a command that runs no tests."""
    start = 0
    while start < len(args) and args[start].startswith(("-", "+")):
        start += 2 if args[start] in ("--color", "--config", "-C", "-Z") else 1
    if args[start : start + 1] not in (["test"], ["t"]) or {"--no-run", "--list", "--help", "-h"} & set(args):
        return None
    end = args.index("--") if "--" in args else len(args)
    # The terse format names no test.
    harness = re.sub(r"\0(-q|--quiet|--format[=\0]terse)(?=\0|$)", "", "\0".join(args[end:]))
    if re.search(r"--format[=\0](json|junit)", harness):
        return None
    own = [word for word in args[:end] if word not in ("-q", "--quiet")]
    passed_on = harness.split("\0") if harness else []
    is_quiet = own + passed_on != args or os.environ.get("CARGO_TERM_QUIET") == "true"
    os.environ["CARGO_TERM_QUIET"] = "false"
    if mode:
        own = [word for word in own if word != "--no-fail-fast"]
    if mode == "keep-going":
        own.append("--no-fail-fast")
    # The JSON messages say which source file each test binary was built from.
    joined = "\0".join(own)
    wants_json = bool(re.search(r"--message-format[=\0]json", joined))
    if not wants_json:
        own = re.sub(r"\0--message-format[=\0]\w+", "", joined).split("\0")
        is_short = re.search(r"--message-format[=\0]short", joined)
        own.append("--message-format=json-render-diagnostics" + (",json-diagnostic-short" if is_short else ""))
    return own + passed_on, CargoPrinter(is_quiet, wants_json)


def _write(descriptor: int, content: bytes) -> None:
    stream = sys.stdout.buffer if descriptor == 1 else sys.stderr.buffer
    stream.write(content)
    stream.flush()


def _lines(process: "subprocess.Popen[bytes]") -> Iterator[bytes]:
    """Yield output until the process ends. A server that a test left running may keep the pipe open."""
    assert process.stdout
    rest = b""
    while True:
        has_ended = process.poll() is not None
        if select.select([process.stdout], [], [], 0 if has_ended else 0.1)[0]:
            chunk = os.read(process.stdout.fileno(), 1 << 20)
            *lines, rest = (rest + chunk).split(b"\n")
            yield from (line + b"\n" for line in lines)
            has_ended = has_ended or not chunk
        if has_ended:
            break
    if rest:
        yield rest


def main(tool: str, args: list[str]) -> int:
    settings = json.loads(os.environ.get(f"FOREMERGE_{tool.upper()}_REPORT", "{}"))
    run = None
    if os.path.isdir(settings.get("folder", "")) and not any(name in os.environ for name in _INSIDE_A_TEST):
        run = {"go": go, "cargo": cargo}[tool](args, settings["mode"], settings["first"])
    if run is None:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execvp(tool, [tool, *args])
    command, show = run
    del os.environ["FOREMERGE_SHIM_PYTHON"]
    name = os.path.join(settings["folder"], f"{tool}-{time.time_ns()}-{os.getpid()}")
    with open(f"{name}.output", "wb") as output:
        with open(f"{name}.start", "w") as start:
            json.dump({"cwd": os.getcwd(), "args": args}, start)
        stderr = subprocess.STDOUT if tool == "cargo" else None
        process = subprocess.Popen([tool, *command], stdout=subprocess.PIPE, stderr=stderr, close_fds=False)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: process.send_signal(received))
        for line in _lines(process):
            if output.tell() <= settings["limit"]:
                output.write(line)
            show(line)
    code = process.wait()
    with open(f"{name}.exit", "w") as end:
        end.write(str(code))
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))

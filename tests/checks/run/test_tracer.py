"""The tracer sees what real processes use, and never harms them."""

import os
import platform
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from checks.run.process import Request, Supervised, run
from checks.run.trace import EXEC, FRESH, LIST, METADATA, READ, SCRIPT, STAT, UPDATE, WRITE, tracing_available
from checks.run.tracer import calls
from tests.support.processes import eventually, is_alive, lines

pytestmark = pytest.mark.skipif(not tracing_available(), reason="tracing is unavailable")
PYTHON = os.path.realpath(sys.executable)
ROOT = str(Path(__file__).parents[3])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return (tmp_path / "work").resolve()


def request(folder, *argv, timeout=60, **options):
    return Request(
        list(argv), folder, {"PATH": os.environ["PATH"]}, folder.parent / "log", timeout, trace=True, **options
    )


def python(code):
    return PYTHON, "-S", "-B", "-c", "import os, sys\n" + code


def traced(folder, *argv):
    outcome = run(request(folder, *argv))
    assert outcome.passed, (folder.parent / "log").read_text()
    return outcome.trace


def inside(trace, folder):
    return {os.path.relpath(path, folder): flags for path, flags in trace.paths.items() if f"{folder}/" in path}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)


def test_each_operation_gets_its_flags(folder):
    names = "read stat cut append update gone old kept/x mode times linked tree/leaf early how \udcff"
    write(folder, dict.fromkeys(names.split(), "x"))
    code = """
import ctypes
open("read"); os.stat("stat"); os.path.exists("absent"); os.listdir("kept"); open(b"\\xff")
open("cut", "w"); open("append", "a"); open("update", "r+"); open("new", "a"); os.unlink("gone")
os.path.exists("probed"); open("probed", "x"); open("early"); os.unlink("early"); open("early", "w")
os.rename("old", "renamed"); os.rename("tree", "moved"); os.link("linked", "hard"); os.symlink("nowhere", "soft")
os.mkdir("made"); os.mkfifo("fifo"); os.chmod("mode", 0o600); os.utime(os.open("times", os.O_RDONLY))
ctypes.CDLL(None).mkdir(b"kept", 0o777); ctypes.CDLL(None).mkdir(b"no/parent", 0o777)
ctypes.CDLL(None).syscall(437, -100, b"how", bytes(24), ctypes.c_long(24))
open("/dev/null"); open("/proc/self/status"); os.path.exists("/sys/kernel"); os.path.exists("/dev/shm/absent")
"""
    trace = traced(folder, *python(code))
    assert inside(trace, folder) == {
        **dict.fromkeys(["read", "how", "\udcff"], READ),
        **dict.fromkeys(["stat", "absent", "no/parent"], STAT),
        **dict.fromkeys(
            ["cut", "new", "renamed", "moved", "moved/leaf", "hard", "soft", "made", "fifo"], WRITE | FRESH
        ),
        **dict.fromkeys(["old", "tree/leaf"], READ | WRITE),
        "update": READ | WRITE | UPDATE,
        "kept": STAT | LIST,
        "append": WRITE,
        "gone": STAT | WRITE,
        "probed": STAT | WRITE | FRESH,
        "early": READ | STAT | WRITE,
        "tree": READ | WRITE | LIST,
        "mode": METADATA,
        "times": READ | METADATA,
        "linked": READ | METADATA,
    }
    assert [path for path in trace.paths if path.startswith(("/proc", "/sys", "/dev"))] == ["/dev/shm/absent"]
    assert trace[1:-1] == ([], True, False, False)


def test_paths_are_resolved_as_the_kernel_resolves_them(folder):
    long = "/".join(["n" * 200] * 3)
    write(folder, dict.fromkeys(["a/b/in", "a/up", "a/at", "a/own", "a/fd", "a/cwd", "far/through", long], ""))
    (folder / "link").symlink_to("a/b")
    code = f"""
open("link/../up"); open(".//link/./in"); open({long!r}); os.path.exists("missing/../never")
os.symlink("far", "brief"); open("brief/through"); os.unlink("brief")
a = os.open("a", os.O_RDONLY); os.open("at", os.O_RDONLY, dir_fd=a); open(f"/dev/fd/{{a}}/fd")
os.chdir("a"); open("cwd"); open("/proc/self/cwd/own")
"""
    used = inside(traced(folder, *python(code)), folder)
    read = {path for path, flags in used.items() if flags & READ}
    assert read == {"a", "a/up", "link/in", "a/at", "a/fd", "a/cwd", "a/own", "brief/through", "far/through", long}
    assert (used["link"], used["missing"], "never" in used) == (STAT, STAT, False)


def test_paths_are_read_from_any_memory_and_after_any_exec(folder):
    long = "/".join(["x" * 200] * 10)
    code = f"""
import ctypes, mmap, subprocess, threading
libc, pages = ctypes.CDLL(None), mmap.mmap(-1, 2 * mmap.PAGESIZE)
pages[mmap.PAGESIZE - 5 : mmap.PAGESIZE] = b"edge\\0"
end = ctypes.addressof(ctypes.c_char.from_buffer(pages)) + mmap.PAGESIZE
libc.munmap(ctypes.c_void_p(end), ctypes.c_size_t(mmap.PAGESIZE))
libc.access(ctypes.c_void_p(end - 5), 0); libc.access(ctypes.c_void_p(end), 0); os.path.exists({long!r})
subprocess.run(["test", "-e", "vforked"]); subprocess.run(["sh", "-c", "test -e shell"])
threading.Thread(target=os.execvp, args=("test", ["test", "!", "-e", "replaced"])).start()
while True:
    os.path.exists("leader")
"""
    trace = traced(folder, *python(code))
    assert trace.complete and inside(trace, folder).keys() >= {"edge", long, "vforked", "shell", "replaced"}


def test_scripts_are_what_the_checks_own_shell_or_make_starts(folder):
    own = ["direct", "sourced", "argument", "stdin", "wrapped", "substituted", "recipe"]
    write(folder, dict.fromkeys([*own, "data", "input", "tested", "tested-argument"], "#!/bin/sh\n:\n"))
    write(folder, {"Makefile": "include rules\n", "rules": "all:\n\t./recipe\n"})
    write(folder, {"runner.py": "import os; open('sourced'); os.system('./tested; sh tested-argument')"})
    command = f"""set -e; {PYTHON} -S runner.py; ./direct; . ./sourced; sh argument < input; bash -euo pipefail < stdin
    env timeout 60 ./wrapped; x=$(./substituted); cat < data; make"""
    for shell in ("sh", "bash"):
        trace = traced(folder, shell, "-c", command)
        assert {path for path, flags in inside(trace, folder).items() if flags & SCRIPT} == {*own, "Makefile", "rules"}
        assert trace.paths["/bin/sh"] & trace.paths[f"{folder}/tested"] & EXEC
        assert any("/ld-" in path and flags == EXEC for path, flags in trace.paths.items())
    assert inside(traced(folder, "./direct"), folder) == {"direct": EXEC | READ | SCRIPT}


def test_only_connections_that_leave_the_tree_are_reported(folder):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as unix,
        socket.socket() as closed,
    ):
        udp.bind(("127.0.0.1", 0))
        closed.bind(("127.0.0.1", 0))
        unix.bind(f"{folder}/s")
        unix.listen()
        code = f"""
from socket import *
for _ in range(2): socket().connect({tcp.getsockname()})
socket(type=SOCK_DGRAM).sendto(b"x", {udp.getsockname()}); socket(AF_UNIX).connect("s")
socket().connect_ex({closed.getsockname()}); socket(AF_UNIX).connect_ex("absent")
own = create_server(("127.0.0.1", 0)); socket().connect(own.getsockname())
own = socket(AF_UNIX); own.bind("own"); own.listen(); socket(AF_UNIX).connect("own")
"""
        trace = traced(folder, *python(code))
        assert [each[:2] for each in trace.connections] == [tcp.getsockname(), udp.getsockname(), (f"{folder}/s", None)]
    for each in trace.connections:
        assert (each.server, each.pid, each.paths[:2]) == (os.path.basename(PYTHON), os.getpid(), [os.getcwd(), PYTHON])
    assert trace.complete


@pytest.mark.parametrize(
    ("call", "complete", "interfered"),
    [
        ("libc.chroot(b'absent')", False, False),
        ("libc.syscall(0x40000027)", False, False),
        ("assert libc.syscall(425, 1, None) == -1 and ctypes.get_errno() == 38", True, True),
        ("libc.access(ctypes.c_void_p(8), 0); libc.access(None, 0); libc.fchmod(99, 0)", True, False),
    ],
)
def test_calls_that_cannot_be_followed_are_reported(folder, call, complete, interfered):
    trace = traced(folder, *python(f"import ctypes; libc = ctypes.CDLL(None, use_errno=True); {call}"))
    assert (trace.complete, trace.may_have_interfered) == (complete, interfered)


def test_a_rename_that_fails_leaves_its_target_an_input(folder):
    write(folder, {"new/file": "", "cache/file": ""})
    trace = traced(folder, *python("import ctypes; ctypes.CDLL(None).rename(b'new', b'cache'); open('cache/file')"))
    assert inside(trace, folder) == {"new": STAT, "cache": STAT | LIST, "cache/file": READ}


def test_an_interrupted_call_is_reported_even_if_it_was_the_last(folder):
    code = """
import signal
signal.signal(signal.SIGALRM, lambda *_: None)
threads = [os.open(f"/proc/{os.getppid()}/task/{each}/stat", 0) for each in os.listdir(f"/proc/{os.getppid()}/task")]
os.kill(os.getppid(), signal.SIGSTOP)
# No signal interrupts a call that the tracer has received, so make none until its thread has stopped.
while not all(b") T " in os.pread(thread, 200, 0) for thread in threads): pass
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
try:
    while True: os.stat("/")
except InterruptedError:
    os.kill(os.getppid(), signal.SIGCONT)
    os._exit(1)
"""
    outcome = run(request(folder, *python(code)))
    assert (outcome.exit_code, outcome.trace.may_have_interfered) == (1, True)


def test_too_many_paths_make_the_trace_incomplete(folder):
    trace = traced(folder, *python("for n in range(17_500): os.access('/a' * 2000 + str(n), 0)"))
    assert not trace.complete
    assert sum(map(len, trace.paths)) <= 64 << 20


def test_a_setuid_program_is_reported(folder):
    Path(shutil.copy(shutil.which("true"), folder / "true")).chmod(0o4755)
    trace = traced(folder, "./true")
    assert trace.needs_privileges and trace.may_have_interfered


def test_a_nested_run_is_untraced(folder):
    code = f"""
sys.path[:0] = {[ROOT, *sys.path]}
from pathlib import Path
from checks.run import process
assert not process.tracing_available()
process.tracing_available = lambda: True
outcome = process.run(process.Request(["true"], Path("."), dict(os.environ), Path("log"), 60, trace=True))
assert outcome.passed and outcome.trace is None
"""
    assert traced(folder, *python(code)).may_have_interfered


def test_a_command_starts_or_fails_to_start_as_it_does_untraced(folder):
    write(folder, {"no-interpreter": "true\n"})
    state = "grep -E '^Sig(Ign|Blk)' /proc/self/status; ls /proc/self/fd; cat; env; kill 0"
    for argv in (["absent"], ["./no-interpreter"], ["sh", "-c", state]):
        results = []
        for trace in (True, False):
            outcome = run(request(folder, *argv)._replace(trace=trace))
            # glibc's posix_spawn may leave its two internal signals ignored.
            log = re.sub(r"(SigIgn:\t)\w{9}", r"\1", (folder.parent / "log").read_text())
            results.append((outcome.ending, outcome.exit_code, outcome.error, log))
        assert results[0] == results[1]


def test_calls_are_answered_during_heavy_output_and_after_a_timeout(folder):
    command = "trap 'echo done > cleaned; exit' TERM; head -c 5000000 /dev/zero; while :; do test -e x; done"
    outcome = run(request(folder, "sh", "-c", command, timeout=1))
    assert (outcome.ending, lines(folder / "cleaned")) == ("timeout", ["done"])
    assert outcome.trace.paths[f"{folder}/cleaned"] == WRITE | FRESH


@pytest.mark.parametrize("killed", [True, False])
def test_a_daemon_that_outlives_the_supervisor_keeps_working(folder, killed):
    code = """
import time
if os.fork():
    while not os.path.exists("exit"): time.sleep(0.01)
    sys.exit()
os.setsid()
with open("pid", "w") as file: print(os.getpid(), file=file)
while "release" not in os.listdir(): pass
open("survived", "w")
"""
    process = Supervised()
    process.start(request(folder, *python(code), spare_daemons=True))
    daemon = psutil.Process(int(eventually(lambda: lines(folder / "pid"))[0]))
    try:
        supervisor = daemon.parent().parent()
        family = supervisor.children(recursive=True)
        if killed:
            supervisor.send_signal(signal.SIGKILL)
        else:
            (folder / "exit").touch()
        assert process.outcome().ending == ("interrupted" if killed else "exited")
    finally:
        (folder / "release").touch()
    eventually((folder / "survived").exists)
    eventually(lambda: not any(is_alive(member.pid) for member in family))


def evaluate(program, architecture, number, arguments=(0,) * 6):
    data = struct.pack("IIQ6Q", number, architecture, 0, *arguments)
    instructions = list(struct.iter_unpack("HBBI", program))
    position = value = 0
    while True:
        code, if_true, if_false, constant = instructions[position]
        position += 1
        if code == 0x06:
            return constant
        if code == 0x20:
            value = struct.unpack_from("I", data, constant)[0]
        else:
            true = {0x15: value == constant, 0x25: value > constant, 0x45: value & constant}[code]
            position += if_true if true else if_false


@pytest.mark.parametrize("machine", calls.MACHINES)
def test_the_filter_reports_exactly_the_calls_in_the_table(machine):
    from checks.run.tracer.seccomp import NOTIFY, build_filter

    program, architecture, numbers = build_filter(machine), calls.MACHINES[machine][1], calls.numbers(machine)
    assert len(set(numbers.values())) == len(numbers)
    for value, skipped in ((0, {"sendto", "seccomp", "unshare"}), (2**32 - 1, {"newfstatat", "statx", "dup2", "dup3"})):
        reported = {n for n in range(calls.LAST_KNOWN + 1) if evaluate(program, architecture, n, [value] * 6) == NOTIFY}
        assert reported == {number for name, number in numbers.items() if name not in skipped}
    assert evaluate(program, 0x40000003, 1) == evaluate(program, architecture, 0x40000001) == NOTIFY


@pytest.mark.skipif(not shutil.which("cpp"), reason="needs the C preprocessor and the kernel's headers")
@pytest.mark.parametrize(("machine", "header"), [(platform.machine(), "asm"), ("aarch64", "asm-generic")])
def test_call_numbers_match_the_kernel_headers(machine, header):
    source = f"#include <{header}/unistd.h>\n" + "".join(f'"{name}" __NR_{name}\n' for name in calls.CALLS)
    command = ["cpp", "-P", "-D__ARCH_WANT_NEW_STAT", "-D__ARCH_WANT_RENAMEAT"]
    output = subprocess.run(command, input=source, text=True, capture_output=True, check=True).stdout
    defined = {name: int(number) for name, number in re.findall(r'"(\w+)" (\d+)', output)}
    newer_than_headers = {name: n for name, n in calls.numbers(machine).items() if n > max(defined.values())}
    assert calls.numbers(machine) == defined | newer_than_headers

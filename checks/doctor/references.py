"""What a check's own text names, in any ecosystem: programs, folders, files and variables."""

import os
import re

from checks.commands.analysis import Invocation
from checks.commands.programs import PLAIN, interpreter_of, locate
from checks.config.registry import FILE_NAME
from checks.context import Exam, Fix, Gap
from checks.files.checkout import joined
from checks.files.kinds import is_dotenv, is_source
from checks.files.memo import read_start


def examine_references(exam: Exam) -> None:
    """Find the ways into other checkouts, and the settings files that only the primary one has."""
    checkout, reach = exam.checkout, exam.reach
    for call in {(call.argv[0], call.cwd): call for call in reach.invocations}.values():
        if call.program not in PLAIN and (program := locate(exam.probe, call)):
            if program != exam.probe.which(call):
                exam.loads(program)
            _examine_program(exam, call, program)
    words = [(word, call.cwd) for call in reach.invocations if call.program not in PLAIN for word in call.argv[1:]]
    words += [(path, ".") for path in reach.sourced]
    for word, cwd in words:
        path = joined(cwd, word.rpartition("=")[2])
        if is_dotenv(path) and checkout.in_primary(path) and not os.path.lexists(checkout.root / path):
            exam.add(Gap("missing-dependency", path, f"{path} is missing", Fix(path, copy=True)))
    for target in reach.file_targets:
        if (checkout.root / target).exists() and (target in checkout.tracked or any(checkout.tracked.under(target))):
            _examine_idle_target(exam, target)
    if not checkout.others:
        return
    deciding = (call for call in reach.invocations if call.certain or call.program not in PLAIN)
    for folder in {exam.check.cwd, *(call.cwd for call in deciding)} - {"."}:
        exam.foreign(folder, folder, "has the check run in")
    for script in reach.scripts:
        _examine_path(exam, script, script)
    for call in reach.invocations:
        if call.program in ("sh", "bash", "dash", "zsh") and call.operands:
            words.append((call.operands[0], call.cwd))
    settings = [(f"{name}={value}", exam.check.cwd) for name, value in exam.check.env.items()]
    for word, cwd in (*words, *reach.assigned, *settings):
        name, equals, value = word.partition("=")
        for entry in (value if equals else word).split(os.pathsep):
            if "/" in entry and name != "CARGO_TARGET_DIR":  # that one is isolated instead
                _examine_path(exam, name, joined(cwd, entry))


def examine_programs(exam: Exam) -> None:
    """Find the programs that the check cannot do without and that would not start."""
    for position, call in enumerate(exam.reach.invocations):
        name = call.argv[0]
        may_be_built = "/" in name and (exam.check.after or position > 0)
        if not call.certain or may_be_built:
            continue
        if program := locate(exam.probe, call):
            interpreter = None if call.program in PLAIN else interpreter_of(program)
            if interpreter and (gap := crlf_shebang(name, program)):
                exam.add(gap)
            elif interpreter and not exam.probe.which(call._replace(argv=(interpreter,))):
                message = f"{name} cannot start: its interpreter, {interpreter}, is gone"
                exam.add(Gap("missing-program", name, message, advice=f"Install {interpreter}, or {name} again"))
        elif "/" in name and (exam.checkout.root / call.cwd / name).is_file():
            exam.add(Gap("missing-program", name, f"{name} is not executable", advice=f"chmod +x {name}"))
        else:
            message = f"{name} does not exist" if "/" in name else f"{name} is not on the check's PATH"
            exam.add(Gap("missing-program", name, message, advice=f"Install {name}"))


def crlf_shebang(name: str, program: str) -> Gap | None:
    if not re.match(rb"#! *(?:\S*/env +)?\S+\r\n", read_start(program, 256)):
        return None
    message = f"{name} cannot start: its first line ends in CRLF, so it names no interpreter"
    advice = f"Save {name} with LF line ends, and add `{os.path.basename(name)} text eol=lf` to .gitattributes"
    return Gap("missing-program", name, message, advice=advice)


def _examine_idle_target(exam: Exam, target: str) -> None:
    """`make test` beside a folder named test does nothing, and exits 0. A committed, generated file is no such case."""
    name = os.path.basename(target)
    is_goal = any(call.program == "make" and name in call.operands for call in exam.reach.invocations)
    if is_goal or "." not in name:
        message = f"make would call {name} up to date and run nothing, because {target} exists"
        exam.add(Gap("repository", target, message, advice=f"Add `.PHONY: {name}` to the Makefile on the trunk"))


def _examine_program(exam: Exam, call: Invocation, program: str) -> None:
    if any(gap.kind == "foreign-code" for gap in exam.gaps) or not exam.checkout.others:
        return  # the ecosystem has named the cause, and has a remedy
    # A virtualenv's python is a link to the machine's, so its folder says more than its target does.
    places = [program, os.path.dirname(program)]
    if (interpreter := interpreter_of(program)) and "/" in interpreter:
        places.append(os.path.dirname(interpreter))
    any(exam.foreign(call.argv[0], place, "runs from") for place in places)


def _examine_path(exam: Exam, name: str, path: str) -> None:
    real = os.path.realpath(exam.checkout.root / path.replace("\0", ""))
    is_code = os.path.isdir(real) or (os.path.exists(real) and (is_source(real) or real.endswith("/activate")))
    explained = any(gap.kind == "foreign-code" and path.startswith(gap.path) for gap in exam.gaps)
    if is_code and "/.git/" not in f"{real}/" and not explained and exam.foreign(name, real, "leads to"):
        exam.gaps[-1] = exam.gaps[-1]._replace(advice=f"Use a path within the worktree, in {FILE_NAME} or the script")

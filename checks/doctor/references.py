"""Diagnoses the programs, folders, files and variables that a check's command names, in any ecosystem."""

import os
import re

from checks.commands.analysis import Invocation
from checks.config.registry import FILE_NAME
from checks.context import CheckContext
from checks.files.checkout import joined
from checks.files.kinds import is_dotenv, is_source
from checks.files.memo import read_start
from checks.findings import Finding, Fix, blocker
from checks.programs import BASIC_TOOLS, interpreter_of, locate


def examine_references(context: CheckContext) -> None:
    """Report references into other checkouts, and .env files that only the primary checkout has."""
    checkout, analysis = context.checkout, context.analysis
    for call in {(call.argv[0], call.cwd): call for call in analysis.invocations}.values():
        if call.program not in BASIC_TOOLS and (program := locate(context, call)):
            if program != context.which(call):
                context.loads(program)
            _examine_program(context, call, program)
    calls = [call for call in analysis.invocations if call.program not in BASIC_TOOLS]
    words = [(word, call.cwd) for call in calls for word in call.argv[1:]]
    words += [(path, ".") for path in analysis.sourced]
    for word, cwd in words:
        path = joined(cwd, word.rpartition("=")[2])
        if is_dotenv(path) and checkout.in_primary(path) and not os.path.lexists(checkout.root / path):
            context.add(blocker("missing-dependency", path, f"{path} is missing", Fix(path, copy=True)))
    for target in analysis.file_targets:  # beside a folder named test, `make test` runs nothing and exits 0
        name = os.path.basename(target)
        is_goal = any(call.program == "make" and name in call.operands for call in context.invocations)
        if not (checkout.root / target).exists() or ("." in name and not is_goal):  # a generated file may be committed
            continue
        if target in checkout.tracked or any(checkout.tracked.under(target)):
            message = f"make would call {name} up to date and run nothing, because {target} exists"
            advice = f"Add `.PHONY: {name}` to the Makefile on the trunk"
            context.add(blocker("repository", target, message, advice=advice))
    if not checkout.others:
        return
    deciding = (call for call in analysis.invocations if call.certain or call.program not in BASIC_TOOLS)
    for folder in {context.check.cwd, *(call.cwd for call in deciding)} - {"."}:
        context.foreign(folder, folder, "is a working directory at")
    for script in analysis.scripts:
        _examine_path(context, script, script)
    for call in analysis.invocations:
        if call.program in ("sh", "bash", "dash", "zsh") and call.operands:
            words.append((call.operands[0], call.cwd))
    settings = [(f"{name}={value}", context.check.cwd) for name, value in context.check.env.items()]
    for word, cwd in (*words, *analysis.assigned, *settings):
        name, equals, value = word.partition("=")
        for entry in (value if equals else word).split(os.pathsep):
            if "/" in entry and name != "CARGO_TARGET_DIR":  # the Rust ecosystem overrides this one
                _examine_path(context, name, joined(cwd, entry))


def examine_programs(context: CheckContext) -> None:
    """Report the programs that the check requires and that would not start."""
    for position, call in enumerate(context.invocations):
        name = call.argv[0]
        may_be_built = "/" in name and (context.check.after or position > 0)
        if not call.certain or may_be_built:
            continue
        if program := locate(context, call):
            interpreter = None if call.program in BASIC_TOOLS else interpreter_of(program)
            if interpreter and (finding := crlf_shebang(name, program)):
                context.add(finding)
            elif interpreter and not context.which(call._replace(argv=(interpreter,))):
                message = f"{name} cannot start: its interpreter, {interpreter}, is gone"
                context.add(blocker("missing-program", name, message, advice=f"Install {interpreter}, or {name} again"))
        elif "/" in name and (context.checkout.root / call.cwd / name).is_file():
            context.add(blocker("missing-program", name, f"{name} is not executable", advice=f"chmod +x {name}"))
        else:
            message = f"{name} does not exist" if "/" in name else f"{name} is not on the check's PATH"
            context.add(blocker("missing-program", name, message, advice=f"Install {name}"))


def crlf_shebang(name: str, program: str) -> Finding | None:
    if not re.match(rb"#! *(?:\S*/env +)?\S+\r\n", read_start(program, 256)):
        return None
    message = f"{name} cannot start: its first line ends in CRLF, so it names no interpreter"
    advice = f"Save {name} with LF line ends, and add `{os.path.basename(name)} text eol=lf` to .gitattributes"
    return blocker("missing-program", name, message, advice=advice)


def _examine_program(context: CheckContext, call: Invocation, program: str) -> None:
    if any(finding.kind == "foreign-code" for finding in context.findings) or not context.checkout.others:
        return  # the ecosystem has already reported the cause, with a fix
    # A virtualenv's python is a link to the system's, so check the link's folder as well as its target.
    paths = [program, os.path.dirname(program)]
    if (interpreter := interpreter_of(program)) and "/" in interpreter:
        paths.append(os.path.dirname(interpreter))
    for path in paths:
        if context.foreign(call.argv[0], path, "runs from"):
            return


def _examine_path(context: CheckContext, name: str, path: str) -> None:
    real = os.path.realpath(context.checkout.root / path.replace("\0", ""))
    is_code = os.path.isdir(real) or (os.path.exists(real) and (is_source(real) or real.endswith("/activate")))
    explained = any(each.kind == "foreign-code" and path.startswith(str(each.path)) for each in context.findings)
    if is_code and "/.git/" not in f"{real}/" and not explained and context.foreign(name, real, "points to"):
        context.findings[-1].fix = f"Use a path within the worktree, in {FILE_NAME} or the script"

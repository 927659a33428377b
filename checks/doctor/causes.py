"""Searches a failed check's output for causes in its environment."""

import io
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from checks.config.registry import FILE_NAME
from checks.context import CheckContext
from checks.doctor.ignored_sources import absent_source
from checks.doctor.references import crlf_shebang
from checks.ecosystems.dropped_packages import dropped
from checks.files.checkout import joined
from checks.files.kinds import is_dotenv
from checks.files.memo import Reads, list_folder
from checks.findings import Finding
from checks.hints import Command
from checks.programs import locate
from checks.resources.ports_in_use import explain_ports
from checks.run.environment import withheld_variables
from checks.text import format_list

_NOT_FOUND = 127
# Runtimes suggest these after any failure, and they change only how it is shown.
_DEBUGGING = frozenset(
    """RUST_BACKTRACE RUST_LIB_BACKTRACE RUST_LOG GOTRACEBACK PYTHONTRACEMALLOC PYTHONFAULTHANDLER DEBUG_PRINT_LIMIT
    NO_COLOR FORCE_COLOR""".split()  # noqa: SIM905
)
_PYTHON_MODULE = r"No module named '?([\w.]+)"
_NODE_MODULE = r"Cannot find (?:module|package) '([^'\n\0]+)'"


def likely_causes(context: CheckContext, status: int | None, output: str, caller: Mapping[str, str]) -> list[Finding]:
    found = [*_absent_programs(context, status, output), *_absent_tools(context, output)]
    found = found or list(_absent_modules(context, output))
    withheld = [name for name in withheld_variables(output, context.env, caller) if name not in _DEBUGGING]
    if withheld:
        message = f"The output names {format_list(withheld)}, which is set here but is not passed to checks"
        fix = f"Add it to pass_env of checks.{context.check.name} in the trunk's {FILE_NAME}"
        found.append(Finding("withheld-variable", message, fix=fix))
    found += _absent_settings(context, output)
    found += explain_ports(context, output)
    return [replace(finding, check=context.check.name) for finding in found]


def _absent_programs(context: CheckContext, exit_code: int | None, output: str) -> Iterator[Finding]:
    """Report a program if the check's command names it, the shell says it is missing, and it really is."""
    if exit_code != _NOT_FOUND and f"Error {_NOT_FOUND}" not in output:
        return
    calls = []  # `$TOOL` counts if the check's command or `env` gives its value
    values = [*context.check.env.items(), *(word.partition("=")[::2] for word, _ in context.analysis.assigned)]
    for name, value in values:
        uses = (call for call in context.analysis.computed if call.argv[0] in (f"${name}", f"${{{name}}}"))
        calls += [call._replace(argv=tuple(value.split())) for call in uses if value.split()]
    for name, call in {call.argv[0]: call for call in (*calls, *context.invocations)}.items():
        is_installed = "/" not in name or "/bin/" in name or "/.bin/" in name
        error = rf"(?m)(?:^|[ '‘]){re.escape(name)}['’]?: (?:command not found|not found|No such file)"  # noqa: RUF001
        if is_installed and re.search(error, output) and not locate(context, call):
            message = f"{name} is not on the check's PATH"
            yield Finding("missing-program", message, True, path=name, fix=f"Install {name}")
        # Only a protected script counts. Any other script is the candidate's code, so its failure is a real one.
        is_script = joined(call.cwd, name) in context.analysis.scripts
        is_blamed = is_script and re.search(rf"{re.escape(name)}: |\\r", output)
        if is_blamed and (finding := crlf_shebang(name, context.which(call) or "")):
            yield finding


def _absent_tools(context: CheckContext, output: str) -> Iterator[Finding]:
    """Report a tool that `python -m` or `npx` could not find, unless the project had it and has removed it."""
    checkout = context.checkout
    module = re.search(r"(?m)^\S*(?:python|pypy)[\d.]*: No module named (\w+)\s*\Z", output)
    for call in context.invocations:
        if module and call.module == module[1] and call.certain and not context.check.after:
            name, manifests = module[1], ["pyproject.toml", "requirements.txt", "requirements-dev.txt"]
            is_own = bool(checkout.git.ever_tracked([f"{name}.py", f"{name}/*.py"]))
        elif call.launcher == "npx" and f'missing packages and no YES option: ["{call.argv[0]}@' in output:
            name, manifests, is_own = call.argv[0], ["package.json"], False
        else:
            continue
        paths = [joined(call.cwd, manifest) for manifest in manifests]
        if not is_own and not dropped(checkout, paths, {name, name.replace("_", "-")}):
            fix = f"Add {name} to the project's development dependencies, and install them"
            yield Finding("missing-program", f"{name} is not installed", True, path=name, fix=fix)
        return


def _absent_modules(context: CheckContext, output: str) -> Iterator[Finding]:
    checkout, cwd = context.checkout, context.check.cwd
    for name in list(dict.fromkeys(re.findall(_PYTHON_MODULE, output)))[:3]:
        paths = [joined(cwd, top, name.replace(".", "/") + end) for top in (".", "src") for end in (".py", "/")]
        is_own = any(os.path.exists(checkout.root / cwd / top / name.partition(".")[0]) for top in (".", "src"))
        yield from _absent_module(context, name, paths, is_own)
    for name in list(dict.fromkeys(re.findall(_NODE_MODULE, output)))[:3]:
        stack = re.search(rf"{re.escape(name)}'\s+Require stack:\s+- (.+)", output)
        path = checkout.relative(os.path.realpath(checkout.root / (os.path.dirname(stack[1]) if stack else cwd) / name))
        is_own = name.startswith((".", "/"))
        paths = [path + end for end in ("", ".js", ".ts", ".json")] if path and is_own else []
        yield from _absent_module(context, name, paths, is_own)


def _absent_module(context: CheckContext, name: str, paths: list[str], is_own: bool) -> Iterator[Finding]:
    checkout = context.checkout
    for path in paths:
        rule_path = f"{path}/" if os.path.isdir(f"{checkout.primary}/{path}") else path
        is_absent = checkout.in_primary(path) and not os.path.lexists(checkout.root / path)
        # A deleted package leaves a folder that has only bytecode.
        theirs = f"{checkout.primary}/{path}"
        has_code = is_absent and (os.path.isfile(theirs) or {*list_folder(theirs)} - {"__pycache__"})
        if has_code and checkout.git.ignore_rule(rule_path):
            yield absent_source(checkout, path, "the check")
            return
    if not is_own:
        message = f"The check could not import {name}, so its environment likely lacks that package"
        fix = Command("doctor").hint("Add it to the project's dependencies if it is new, install them, and {run}")
        yield Finding("missing-dependency", message, path=name, fix=fix)
    elif "." not in name and "/" not in name:
        message = f"The check could not import {name}, so the project is likely not installed in its environment"
        yield Finding("missing-dependency", message, path=name, fix="python -m pip install -e .  # in a virtualenv")


def _absent_settings(context: CheckContext, output: str) -> Iterator[Finding]:
    """Report each .env file that only the primary checkout has, if the output names it or one of its variables."""
    checkout = context.checkout
    if not checkout.primary:
        return
    for folder in dict.fromkeys([context.check.cwd, "."]):
        for name in filter(is_dotenv, list_folder(checkout.primary / folder)):
            path = joined(folder, name)
            if os.path.lexists(checkout.root / path):
                continue
            from dotenv.parser import parse_stream  # unlike dotenv_values, it logs nothing about malformed lines

            keys = (binding.key for binding in parse_stream(io.StringIO(Reads().text(checkout.primary / path))))
            # A short or lower-case name could appear in any output by chance.
            if path in output or any(key and len(key) > 2 and key.isupper() and key in output for key in keys):
                message = f"{path} is missing here, and the primary checkout has it"
                fix = f'Add [dependencies."{path}"] with `copy = true` to {FILE_NAME}, or name it in .worktreeinclude'
                yield Finding("missing-dependency", message, path=path, fix=fix)

"""Parses the global options, runs a command, and reports every error."""

import os
import signal
import sys
from pathlib import Path

from checks.errors import GateError, unexpected
from gate import __version__
from gate.cli.session import BROKEN, Session
from gate.progress import Interrupted

_VERIFY_SWITCHES = ("--fresh", "--clean", "--fail-fast")


def run(arguments: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # honour nohup
            signal.signal(number, _interrupt)
    session = Session()
    try:
        _run_and_report(session, arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return session.exit_code or 128 + signal.SIGPIPE
    except OSError:  # the error itself could not be written
        return BROKEN
    finally:
        session.close()
    return session.exit_code


def _run_and_report(session: Session, arguments: list[str]) -> None:
    try:
        _dispatch(session, _take_global_options(session, arguments))
    except GateError as error:
        session.fail(error)
    except Interrupted as interruption:
        hint = "\n".join(getattr(interruption, "__notes__", ())) or None
        session.fail(GateError("INTERRUPTED", "Interrupted", hint), 128 + interruption.signal)
    except BrokenPipeError:
        raise
    except Exception as error:
        if os.environ.get("FOREMERGE_DEBUG") and not isinstance(error, OSError):
            raise
        session.fail(unexpected(error))


def _dispatch(session: Session, arguments: list[str]) -> None:
    if arguments == ["--version"]:
        session.reply({"version": __version__}, lambda console, _: console.say("foremerge-gate", __version__))
    elif arguments[:1] == ["verify"] and {*arguments[1:]} <= {*_VERIFY_SWITCHES}:
        # The most common calls have no values to parse, and importing typer would add a fifth to their time.
        from gate.cli.verifying import run_verify
        from gate.verify.reuse import Options

        fresh, clean, fail_fast = (switch in arguments for switch in _VERIFY_SWITCHES)
        run_verify(session, Options(fresh=fresh, clean=clean, fail_fast=fail_fast))
    elif arguments == ["land"]:
        from gate.cli.landing import run_land

        run_land(session)
    elif arguments == ["hook", "stop"]:
        from gate.cli.hooks import run_stop_hook

        run_stop_hook(session)
    else:
        from gate.cli.app import run_command

        run_command(session, arguments)


def _take_global_options(session: Session, arguments: list[str]) -> list[str]:
    """Store the global options and return the rest. Typer cannot parse them: they may be anywhere before `--`."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    session.json = "--json" in arguments[:end]
    rest, words = [], iter(arguments[:end])
    for word in words:
        name, equals, value = word.partition("=")
        if name in ("--cwd", "--database"):
            value = value if equals else next(words, "")
            if not value or value == "--json":
                raise GateError("USAGE", f"{name} needs a path")
            setattr(session, name.removeprefix("--"), Path(os.path.expanduser(value)))
        elif word != "--json":
            rest.append(word)
    return rest + arguments[end:]


def _interrupt(number: int, _frame: object) -> None:
    raise Interrupted(number)

"""The entry point of `foremerge` and `fmg`.

The gate runs inside other people's projects, which may have a `checks` or `gate` of their own on PYTHONPATH.
Ours are installed in a private folder beside this file, and this process alone puts them first.
"""

import gc
import os
import signal
import sys


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback for a Ctrl-C that comes before `run` takes it over
    here = os.path.dirname(os.path.abspath(__file__))
    installed = os.path.join(here, "_foremerge_gate")
    if python_path := os.environ.get("PYTHONPATH"):
        borrowed = {os.path.abspath(entry) for entry in python_path.split(os.pathsep)}
        sys.path.sort(key=lambda entry: entry in borrowed)
    sys.path.insert(0, installed if os.path.isdir(installed) else here)

    # Most calls take a tenth of a second, so garbage collection during imports and at exit is a noticeable cost.
    gc.set_threshold(100_000)
    from gate.cli.main import run

    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)


if __name__ == "__main__":
    main()

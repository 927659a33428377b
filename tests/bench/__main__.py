import importlib
import re
import sys
import tempfile
from pathlib import Path

from tests.bench.harness import Bench


def main(wanted):
    rows = {}
    for path in sorted(Path(__file__).parent.glob("rows_*.py")):
        rows |= importlib.import_module(f"tests.bench.{path.stem}").ROWS
    names = sorted(rows, key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(3), name))
    chosen = [name for name in names if (name in wanted or name.split("-")[0] in wanted if wanted else name[0] != "x")]
    if not chosen:
        sys.exit(f"No such row. There are: {' '.join(names)}")
    with tempfile.TemporaryDirectory(prefix="foremerge-bench-") as scratch:
        bench = Bench(Path(scratch).resolve())
        for name in chosen:
            bench.row = name
            rows[name](bench)
    print(bench.table())


main(sys.argv[1:])

"""`make bench`: our whole-process times against the peers', interleaved. `make bench ROWS="S1 S4"` runs some.

Each `rows_*.py` module has `ROWS`, a dict from a row's name to a function. The function is given the `Bench`, builds
its input with `inputs`, and calls `bench.compare` (or, with nothing to compare with, `bench.measure`) once or more.
A name that starts with `x` runs only when it is asked for.
"""

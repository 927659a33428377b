"""`doctor`, `doctor --fix` and `init`."""

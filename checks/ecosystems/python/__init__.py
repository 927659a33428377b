"""Python: virtualenvs made by pip, uv, Poetry or PDM, and system-wide interpreters."""

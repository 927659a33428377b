"""Interprets a trace: what a check depended on, what it wrote, and whether its result is in doubt."""

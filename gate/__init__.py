"""Verifies agents' work in Git worktrees, records the results, and delivers what passed."""

__version__ = "0.1.0"

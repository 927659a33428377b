"""Judges agents' work in Git worktrees, keeps the record, and delivers what passed."""

__version__ = "0.1.0"

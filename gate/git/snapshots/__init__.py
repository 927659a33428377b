"""Observes what a worktree contains on disk, and whether that has changed."""

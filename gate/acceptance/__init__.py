"""Judges a worktree by the trunk's checks, keeps the verdict, and accepts what earned it."""

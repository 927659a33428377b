"""The clean checkouts: the gate's own worktrees, in which landing and doubtful checks run."""

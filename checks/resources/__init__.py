"""Each worktree's own id, ports and variables, from the registry's `[worktree]` table."""

"""Agent worktrees: made ready, given to an agent, and taken away again once their work has landed."""

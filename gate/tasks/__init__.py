"""Creates a worktree for each agent, runs the agent there, and removes the worktree once its work has landed."""

"""Node: npm, pnpm, Yarn and Bun, with their workspaces."""

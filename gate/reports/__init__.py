"""Read-only views: `list`, `status`, `graph` and the board's data."""

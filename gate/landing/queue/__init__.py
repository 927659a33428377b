"""The merge queue: order, merge, check, then move the target branch."""

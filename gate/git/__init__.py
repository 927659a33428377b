"""Everything that talks to Git. Nothing here takes a lock on, or writes to, a user's index."""

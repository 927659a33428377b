"""The record: one SQLite file for a repository, in which each change commits together with its event."""

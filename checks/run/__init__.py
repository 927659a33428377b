"""Runs commands: their environment, supervision, timeouts and logs."""

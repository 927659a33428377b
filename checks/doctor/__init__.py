"""Finds what keeps a check from running on this checkout's code."""

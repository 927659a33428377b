"""Compares and merges commits, without touching a checkout."""

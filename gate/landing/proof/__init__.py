"""Decides by content whether a change has landed in a branch."""

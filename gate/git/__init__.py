"""Runs every Git command. Nothing here locks or writes a user's index, except to change their checkout."""

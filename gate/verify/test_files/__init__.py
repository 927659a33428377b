"""Decides which files are test files, and builds trees that have the base's versions of them."""

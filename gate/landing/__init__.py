"""Merges accepted changesets into their target branch, and proves that they arrived."""

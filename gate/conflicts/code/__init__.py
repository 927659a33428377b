"""Finds what source code defines and uses, by parsing Git blobs with tree-sitter. Independent of intents."""

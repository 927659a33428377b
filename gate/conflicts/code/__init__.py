"""What source code defines and uses, read from Git's objects with tree-sitter. It knows nothing of intents."""

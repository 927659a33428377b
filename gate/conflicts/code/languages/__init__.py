"""One module per language, with its `Reader` and the rules that map its imports to files."""

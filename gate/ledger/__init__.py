"""The repository's SQLite record, with one module for each table. A change and its event commit together."""

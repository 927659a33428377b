"""foremerge.toml: its schema, its validation, and edits that keep the user's formatting."""

"""One module per language, with its `Reader` and the rules that map its imports to files."""

from gate.conflicts.code.languages.base import language_name as language_name

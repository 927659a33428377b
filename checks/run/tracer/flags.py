"""The ways in which a traced command can use a path."""

READ = 1
STAT = 2
"""The path was looked up, whether or not it existed."""
LIST = 4
EXEC = 8
WRITE = 16
METADATA = 32
"""The mode, owner, times or extended attributes were set, or a hard link was made."""
FRESH = 64
"""The run created or replaced the path before it used any earlier content."""
SCRIPT = 128
"""The check's own shell or make started the file."""
CHANGED = 256
"""The file ended up different from when the run first used it, whoever did that. `locate` adds this."""

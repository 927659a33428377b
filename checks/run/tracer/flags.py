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
UPDATE = 256
"""An existing file was opened for reading and for writing in place, so it may or may not have been written."""
CHANGED = 512
"""The file ended up different from when the run first used it, whoever did that. `locate` adds this."""

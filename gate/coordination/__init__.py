"""Who plans to change what, and where those plans clash."""

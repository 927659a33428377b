"""The commands. `gate.cli.app` lists them, and says which ones share a module."""

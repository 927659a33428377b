"""A module for each top-level command, found by its name and imported only when it is needed.

Each has `PANEL`, its heading in the help, and either a function `command` or a Typer `app` with subcommands.
"""

"""Formats results as text. These modules make no decisions and do not import typer."""

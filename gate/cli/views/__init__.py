"""How results look as text. Nothing here imports typer, and nothing decides anything."""

"""Code that runs inside the Python processes of a check. It imports nothing from the rest of the gate."""

"""Machine settings. They never change checks or policy."""

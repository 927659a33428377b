"""Support for each language and its package managers. `usage.py` says what an ecosystem module provides."""

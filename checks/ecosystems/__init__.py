"""Support for each language and its package managers. `interface.py` says what an ecosystem module provides."""

"""The agent clients: where each keeps its configuration, how it is started, and how it connects to the gate."""

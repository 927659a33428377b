"""The runtime versions that a project asks for, and the direnv and mise files that its checks load."""

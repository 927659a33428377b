"""Records what a command uses, with seccomp. It runs in the supervisor, so it imports very little (not `typing`)."""

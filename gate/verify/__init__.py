"""`verify`: runs the registered checks on a commit and records the verdict."""

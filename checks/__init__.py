"""Configures, diagnoses and runs checks in a folder. This layer does not use Git or the ledger, and prints nothing."""

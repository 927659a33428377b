"""Detects conflicts between intents, from their declared scopes and from their diffs."""

"""Agents, intents, changesets, claims and messages."""

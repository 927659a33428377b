"""Installs what a checkout lacks, and proposes checks for a new project."""

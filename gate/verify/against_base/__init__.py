"""Compares a candidate's test results with its base's."""

"""Scores runs against references, and names the first stage at which each one broke."""

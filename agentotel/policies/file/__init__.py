"""Reads and validates the policy file."""

"""Decides whether a user's message is a yes to what the agent proposed."""

"""Holds a recording's tool calls against today's tools and today's policy."""

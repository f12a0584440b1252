"""Measures runs: against each other, against references, and against today's tools."""

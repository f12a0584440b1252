"""Runs today's tools for a replay, from Python modules and MCP servers."""

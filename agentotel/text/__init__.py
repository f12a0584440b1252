"""Reads strings: replies, tool names, tool results and numbers. It knows nothing of runs."""

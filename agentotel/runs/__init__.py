"""Spans in, runs out: assembles spans that come late, twice or out of order."""

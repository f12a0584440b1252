"""What decorators and integrations declare. It is known before `init()`, and outlives it."""

private_tools: set[str] = set()
"""Tools declared with `capture=False`, and the other names that they were seen under."""
private_parameters: dict[str, set[str]] = {}
"""The parameters of each private tool, by its own name."""
public_tools: set[str] = set()
writes: set[str] = set()
"""Functions declared with `effect="write"`. A framework's own record of a call lacks that."""
pauses: list[type[BaseException]] = []
"""Exceptions with which a framework suspends or redirects a run."""

"""The readers of chat messages, one module for each format.

Each has `read(message)`, which returns a list because a tool's result is a message of its own.
A format with content blocks of its own also has `read_block(block)`, which returns one piece of a
message, or `None` for a block that is not particular to it. `mixed` reads any of them.
"""

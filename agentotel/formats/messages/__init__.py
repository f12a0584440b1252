"""The readers of chat messages, one module for each format."""

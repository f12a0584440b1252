"""Removes content from requests, for `--strip-content`."""

"""Puts spans in the order in which their steps happened."""

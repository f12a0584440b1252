"""Rules for output and context that were cut off."""

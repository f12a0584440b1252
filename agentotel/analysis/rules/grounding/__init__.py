"""Rules for answers that no source supports."""

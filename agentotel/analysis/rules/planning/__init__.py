"""Rules for steps that were skipped or taken out of order."""

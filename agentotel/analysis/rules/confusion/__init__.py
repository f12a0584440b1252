"""Rules for one tool taken for another."""

"""Rules for work that was lost between agents."""

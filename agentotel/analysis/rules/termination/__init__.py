"""Rules for runs that ended before their work was done."""

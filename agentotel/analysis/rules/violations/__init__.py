"""Rules for checks that were denied and then ignored."""

"""Rules for handles used before their set-up, or after their replacement."""

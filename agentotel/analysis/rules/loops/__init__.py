"""Rules for calls that repeat without progress."""

"""How content is copied, and what of it may leave the process."""

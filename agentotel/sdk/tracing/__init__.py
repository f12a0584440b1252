"""Steps and runs in progress, and their spans."""

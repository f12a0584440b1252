"""Steps, runs and findings: the words that every other package shares."""

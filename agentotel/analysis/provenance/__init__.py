"""Where the values in a run's calls and answers came from."""

"""What applications call: `init`, the decorators and the recording functions."""

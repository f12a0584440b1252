"""What the processor adds, prints and records."""

"""What repeated runs of the same tasks say about an agent."""

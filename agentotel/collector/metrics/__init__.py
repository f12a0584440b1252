"""The processor's metrics."""

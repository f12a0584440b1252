"""Providers and exporters, and the delivery of spans and metrics."""

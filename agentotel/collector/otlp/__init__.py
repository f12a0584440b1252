"""Receives and forwards OTLP requests, over HTTP and gRPC."""

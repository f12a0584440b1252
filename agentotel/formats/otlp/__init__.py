"""The encodings that spans come in: OTLP, and the downloads of Jaeger and Tempo."""

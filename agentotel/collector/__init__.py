"""The processor: a stage that speaks OTLP on both sides."""

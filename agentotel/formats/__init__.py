"""Reading and writing: OTLP, Jaeger downloads, transcripts and each emitter's dialect."""

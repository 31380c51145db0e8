"""The way in: OTLP and files become stored spans, and spans become steps."""

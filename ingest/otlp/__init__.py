"""The OpenTelemetry protocol: its encodings, and the receivers for HTTP and gRPC."""

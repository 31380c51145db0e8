"""Turns the files that people have into OTLP spans and entries, and stores them."""

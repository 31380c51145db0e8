"""Measures the configured judge on labelled public runs, beside the rules."""

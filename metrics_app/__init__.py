"""Verdicts on single runs, and figures over many."""

"""Rollups: stored sums that spare a page adding up every run. See docs/architecture.md."""

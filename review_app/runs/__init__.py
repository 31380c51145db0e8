"""The run list and the run page."""

"""The pages of figures, and the metrics API."""

"""Intervals, tests and fits, as plain functions over counts. None needs Django or SciPy."""

"""Limits on the judge's settings, for the form, the API and imported files."""

MAX_DAILY_RUNS = 1_000_000
MAX_DAILY_TOKENS = 10**12
MAX_CRITERIA_LENGTH = 2000

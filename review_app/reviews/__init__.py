"""Reviewing: the form, the queue and their API."""

"""Hands a problem to whoever fixes it: the brief of an issue, and what recovered from an error."""

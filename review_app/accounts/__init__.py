"""Signing in, members and keys."""

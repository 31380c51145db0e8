"""Backups that any supported PostgreSQL, and any later release, can restore."""

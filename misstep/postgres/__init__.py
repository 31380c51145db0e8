"""The private PostgreSQL that lives in a data directory."""

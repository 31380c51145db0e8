"""Wiring: settings, URLs, the command line and the processes that make up a server."""

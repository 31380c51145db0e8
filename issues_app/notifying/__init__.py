"""Sends word of alerts and issues to a project's channels, through Apprise."""

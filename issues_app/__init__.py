"""Issues, briefs, monitors, alerts, channels and MCP."""

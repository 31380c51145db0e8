"""The MCP server at `POST /mcp`, through which a coding assistant reads and works on issues."""

"""The Causes page, and the project's list of causes."""

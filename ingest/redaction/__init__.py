"""Takes secrets, and if a project asks all content, out of spans before they are stored."""

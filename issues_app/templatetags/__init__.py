"""Template tags for issues."""

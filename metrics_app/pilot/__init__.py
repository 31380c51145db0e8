"""Whether a change helps: two variants on the same tasks."""

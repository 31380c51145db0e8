"""The API for runs, and for what graders say about them."""

"""The settings page and the API of the model judge."""

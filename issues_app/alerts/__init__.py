"""The pages and the API of alerts, monitors and channels."""

"""The pages of issues: their list, one issue, and their place on a run's page and the Overview."""

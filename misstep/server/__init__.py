"""The processes of a running Misstep, and the supervisor that runs them all on one machine."""

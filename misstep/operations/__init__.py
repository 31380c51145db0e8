"""What an operator sees of a running Misstep: health, metrics, logs and checks."""

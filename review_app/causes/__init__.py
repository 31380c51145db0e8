"""What reviews add up to: the Causes page, similar failures, agreement and the list of causes."""

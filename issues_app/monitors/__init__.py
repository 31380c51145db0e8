"""Monitors: for a change for the worse, for silence, and for a team's own thresholds."""

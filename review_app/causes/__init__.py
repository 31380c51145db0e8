"""The Causes page and its tabs: ranking, notes, agreement, the list, and bulk reviews."""

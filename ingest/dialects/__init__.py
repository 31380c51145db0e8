"""Turns a span of any convention into one shape. A new dialect is a file and a line in `table`."""

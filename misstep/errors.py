"""The error that the command line shows as a message instead of a traceback."""


class SetupError(Exception):
    """Something about this installation needs a person; the text says what, and the way out."""

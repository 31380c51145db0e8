"""Every provider's and framework's way to write a message, read into one shape."""

from ingest.dialects.messages.history import FlatHistory, History
from ingest.dialects.messages.replies import Reply
from ingest.dialects.messages.shapes import Call, Message, Result, Speaker

__all__ = ["Call", "FlatHistory", "History", "Message", "Reply", "Result", "Speaker"]

"""What senders recorded, compressed and never changed."""

from django.db import models

from traces_app.models.traces import Trace

__all__ = ["Blob", "SpanKey"]


class Blob(models.Model):
    """A zstd-compressed OTLP request that holds spans or log records of one trace."""

    trace = models.ForeignKey(Trace, models.CASCADE, related_name="blobs")
    holds_logs = models.BooleanField(default=False)
    data = models.BinaryField()


class SpanKey(models.Model):
    """One row for each stored span, which decides whether a span is new."""

    pk = models.CompositePrimaryKey("trace", "key")
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="+", db_index=False)
    key = models.BigIntegerField()

"""Metrics for Prometheus. They come from the database, so every web process gives the same."""

from collections.abc import Iterator

from django.conf import settings
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from ingest.storage import tallies
from misstep.operations.backlog import backlog

# A tally's kind is one of these subjects, then the value of the label.
COUNTERS = {
    "spans": ("misstep_spans", "result", "Spans received, by what became of them."),
    "log_records": ("misstep_log_records", "result", "Log records received, likewise."),
    "requests": ("misstep_refused_requests", "reason", "OTLP requests refused as a whole."),
}


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    """The figures cover every project, so no project's key opens them."""
    token = settings.METRICS_TOKEN
    given = request.headers.get("Authorization", "")
    if not token or not constant_time_compare(given, f"Bearer {token}"):
        return HttpResponse(
            "Set MISSTEP_METRICS_TOKEN on the server, and send it as a bearer token.\n",
            content_type="text/plain",
            status=401,
            headers={"WWW-Authenticate": "Bearer"},
        )
    return HttpResponse(generate_latest(_Installation()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        try:
            found = [*_counters(), *_gauges()]
        except Error:
            found = []
        yield GaugeMetricFamily("misstep_database_up", "Whether it answers.", int(bool(found)))
        yield from found


def _counters() -> Iterator[Metric]:
    tallies.catch_up()
    totals = tallies.totals()
    for subject, (name, label, description) in COUNTERS.items():
        counter = CounterMetricFamily(name, description, labels=[label])
        for kind, count in totals.items():
            if kind.startswith(subject):
                counter.add_metric([kind.removeprefix(f"{subject}_")], count)
        yield counter


def _gauges() -> Iterator[Metric]:
    behind = backlog()
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_database_size(current_database())")
        (size,) = cursor.fetchone()
    for name, description, value in [
        ("backlog_traces", "Traces that await analysis.", behind.traces),
        ("backlog_age_seconds", "How long the oldest new trace has been due.", behind.age_seconds),
        ("failed_analyses", "Traces that could not be analysed.", behind.failed),
        ("database_bytes", "The size of the database's files.", size),
    ]:
        yield GaugeMetricFamily(f"misstep_{name}", description, value)

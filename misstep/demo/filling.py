"""Sends the simulated runs to a running server over OTLP, with sample reviews and triage."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import QuerySet
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.trace import SpanContext

from issues_app.issues.jobs import group_issues
from metrics_app.analysis import drain
from misstep.demo.sample_reviews import add_sample_reviews
from misstep.demo.script import Origin
from misstep.demo.simulation import COMPLAINT, Played, simulate
from misstep.demo.triage import MEETINGS, triage
from misstep.demo.unlabelled import simulate_unlabelled
from traces_app.access.keys import create_key
from traces_app.access.roles import Scope
from traces_app.access.senders import project_named
from traces_app.checks import Check, CheckKind
from traces_app.database.pending import change_settings
from traces_app.models import Project

PROJECT, UNLABELLED_PROJECT = "demo", "demo-unlabelled"
CHECKS = (
    Check("Never cancel an order", CheckKind.FORBIDS, "change_address", tool="cancel_order"),
    Check(
        "Refund one item at most",
        CheckKind.ARGUMENT_IN_RANGE,
        tool="issue_refund",
        argument="amount",
        max=170,  # a little over the highest price in the shop
    ),
)
KEY_NAME = "Demo agent (removed when it has finished)"
SPANS_A_REQUEST = 500
EXPORT_SECONDS = 60

logger = logging.getLogger(__name__)


class NotDeliveredError(Exception):
    pass


def fill_if_empty(base_url: str) -> None:
    """Fill each demo project that has no spans, or finish a fill that was interrupted.

    A project's key exists only while a fill is under way, so one left behind marks an interrupted
    fill and dates it. The same spans are then sent again, and only the missing ones are stored.
    """
    try:
        _fill_labelled(base_url)
        _fill_unlabelled(base_url)
    except NotDeliveredError:
        logger.warning("The demo's runs did not all arrive. The next start sends them again.")


def _fill_labelled(base_url: str) -> None:
    project = project_named(PROJECT)
    if _is_filled(project):
        return
    change_settings(project, lambda old: replace(old, complaint_scores=(COMPLAINT,), checks=CHECKS))
    secret, began_at = _begin(project)
    group_issues(project)  # the first grouping starts afresh, so it must not race with the worker's
    origins = []
    for age, runs in groupby(simulate(began_at), lambda run: _next_meeting(run, began_at)):
        origins += _send(base_url, secret, runs)
        drain(project)
        if age:
            triage(project, MEETINGS[age], began_at - age)
    add_sample_reviews(project, origins)
    drain(project)
    group_issues(project)
    _own_keys(project).delete()


def _next_meeting(run: Played, now: datetime) -> timedelta | None:
    seconds_ago = now.timestamp() - (run.spans[0].start_time or 0) / 1e9
    return next((age for age in MEETINGS if age.total_seconds() < seconds_ago), None)


def _fill_unlabelled(base_url: str) -> None:
    """The server's worker analyses these runs, so that the first page need not wait for them."""
    project = project_named(UNLABELLED_PROJECT)
    if _is_filled(project):
        return
    secret, began_at = _begin(project)
    _send(base_url, secret, simulate_unlabelled(began_at))
    _own_keys(project).delete()


def _own_keys(project: Project) -> QuerySet[Any]:
    return project.keys.filter(name=KEY_NAME)


def _is_filled(project: Project) -> bool:
    return project.traces.filter(span_count__gt=0).exists() and not _own_keys(project).exists()


@transaction.atomic
def _begin(project: Project) -> tuple[str, datetime]:
    """A key to send with, and the time of the first attempt to fill this project."""
    project.simulated = True
    project.save(update_fields=["simulated"])
    secret = create_key(project, Scope.INGEST, KEY_NAME)
    return secret, _own_keys(project).earliest("created_at").created_at


def _send(base_url: str, secret: str, runs: Iterable[Played]) -> list[tuple[SpanContext, Origin]]:
    """Export every run, and give the origins of those that went wrong."""
    _keep_from_proxies(base_url)
    exporter = OTLPSpanExporter(
        endpoint=f"{base_url.rstrip('/')}/v1/traces",
        headers={"Authorization": f"Bearer {secret}"},
        timeout=EXPORT_SECONDS,
    )
    origins = []
    batch: list[ReadableSpan] = []
    try:
        for spans, origin in runs:
            if len(batch) >= SPANS_A_REQUEST:
                _export(exporter, batch)
                batch = []
            batch.extend(spans)
            origins.extend([origin] if origin else [])
        _export(exporter, batch)
    finally:
        exporter.shutdown()
    return origins


def _keep_from_proxies(url: str) -> None:
    """The exporter would send even a loopback request through the user's HTTP_PROXY."""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ["no_proxy"] = ",".join(filter(None, [exempt, urlsplit(url).hostname]))


def _export(exporter: OTLPSpanExporter, spans: list[ReadableSpan]) -> None:
    if exporter.export(spans) is not SpanExportResult.SUCCESS:
        raise NotDeliveredError

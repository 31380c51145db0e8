import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection
from django.utils import timezone
from typer.testing import CliRunner

from ingest import tasks
from ingest.storage import load_spans, store_logs, store_traces
from misstep.cli import load_commands
from tests.ingest.otlp.requests import logs, record, span, traces
from traces_app.access.keys import create_key
from traces_app.database import deletion
from traces_app.database.deletion import Amount, count_expired, delete_project, delete_trace
from traces_app.database.usage import usage
from traces_app.models import (
    Blob,
    Cause,
    Draw,
    Finding,
    Lease,
    Project,
    Review,
    Run,
    Skip,
    SpanKey,
    Step,
    Trace,
)


def add_run(project, *ages):
    """A run with a trace of two spans for each age, in days."""
    pks = []
    for age in ages:
        number = Trace.objects.filter(project=project).count() + 1
        receipt = store_traces(project, traces(span(1, trace=number), span(2, trace=number)))
        pks += receipt.trace_pks.values()
        received = timezone.now() - timedelta(days=age)
        Trace.objects.filter(pk=pks[-1]).update(last_received_at=received, run=pks[0])
    return Run.objects.create(first_trace_id=pks[0], project=project, occurred_at=received)


def hang_everything_on(run):
    last, user = run.traces.latest("pk"), User.objects.get_or_create(username="ann")[0]
    cause = Cause.objects.create(project=run.project, key="own", name="Own")
    for time in (1, 2):
        store_logs(run.project, logs(record(trace=int(last.trace_id, 16), time=time)))
    Step.objects.create(run=run, number=1, kind="tool")
    Finding.objects.create(run=run, kind="loop")
    Review.objects.create(trace=last, reviewer="ann", cause=cause)
    last.scores.create(name="thumbs", value=0)
    Lease.objects.create(trace=last, user=user, until=timezone.now())
    Skip.objects.create(trace=last, user=user)
    Draw.objects.create(trace=last, purpose="grade")


def row_counts():
    models = apps.get_app_config("traces_app").get_models()
    return {model.__name__: count for model in models if (count := model.objects.count())}


def command(*arguments, **options):
    return CliRunner().invoke(load_commands(), arguments, **options)


def test_a_run_goes_with_every_turn_and_dependent_row(project):
    run = add_run(project, 0, 0)
    hang_everything_on(run)
    assert delete_trace(run.first_trace) == Amount(runs=1, traces=2, spans=4)
    assert row_counts().keys() == {"Project", "Cause", "Tally", "Job", "RunChange"}


def test_a_deleted_run_can_be_sent_again(project):
    delete_trace(add_run(project, 0).first_trace)
    assert store_traces(project, traces(span(1), span(2))).stored == 2


def test_a_project_goes_wholly_and_leaves_the_same_ids_in_another(project, monkeypatch):
    monkeypatch.setattr(deletion, "_BATCH_TRACES", 2)
    hang_everything_on(add_run(project, 0, 0))
    before = row_counts()
    doomed = Project.objects.create(name="doomed")
    create_key(doomed)
    hang_everything_on(add_run(doomed, 0, 0, 0))
    add_run(doomed, 0)

    assert delete_project(doomed) == Amount(runs=2, traces=4, spans=8)
    assert row_counts() == before


def reviewed(run):
    Review.objects.create(trace=run.traces.latest("pk"), reviewer="ann")


def leased(minutes):
    def lease(run):
        until = timezone.now() + timedelta(minutes=minutes)
        Lease.objects.create(trace=run.first_trace, user=User.objects.create(), until=until)

    return lease


def no_run(run):
    run.traces.update(run=None)
    run.delete()


@pytest.mark.parametrize(
    ("ages", "change", "policy", "expected"),
    [
        pytest.param([31], None, {}, Amount(1, 1, 2), id="past the limit"),
        pytest.param([29], None, {}, Amount(), id="within it"),
        pytest.param([31], None, {"retention_days": None}, Amount(), id="no limit"),
        pytest.param([40, 31], None, {}, Amount(1, 2, 4), id="a whole conversation"),
        pytest.param([40, 29], None, {}, Amount(), id="counted from its latest turn"),
        pytest.param([40, 31], reviewed, {}, Amount(), id="one turn reviewed"),
        pytest.param([31], reviewed, {"retain_reviewed": False}, Amount(1, 1, 2), id="if asked"),
        pytest.param([31], leased(5), {"retain_reviewed": False}, Amount(), id="open in a queue"),
        pytest.param([31], leased(-5), {}, Amount(1, 1, 2), id="no longer open"),
        pytest.param([31], no_run, {}, Amount(0, 1, 2), id="a trace that is no run"),
    ],
)
def test_the_dry_run_says_what_retention_then_deletes(project, ages, change, policy, expected):
    Project.objects.update(**{"retention_days": 30} | policy)
    project.refresh_from_db()
    run = add_run(project, *ages)
    if change:
        change(run)

    assert count_expired(project) == expected
    assert Trace.objects.count() == len(ages)
    tasks.apply_retention()
    assert Trace.objects.count() == len(ages) - expected.traces


def test_a_run_that_is_reviewed_while_retention_waits_for_it_is_spared(project, monkeypatch):
    project.retention_days = 30
    run = add_run(project, 31)
    monkeypatch.setattr(deletion, "lock_conversations", lambda *_: reviewed(run))
    assert [amount for amount, _ in deletion.delete_expired(project)] == [Amount()]


def test_retention_takes_turns_and_resumes_where_it_stopped(project, monkeypatch):
    for each in (project, Project.objects.create(name="second")):
        for age in (31, 1, 31):
            add_run(each, age)
    Project.objects.update(retention_days=30)
    turns = [()]
    monkeypatch.setattr(deletion, "_BATCH_SPANS", 2)
    monkeypatch.setattr(tasks, "_TURN_SECONDS", 0)
    monkeypatch.setattr(tasks.apply_retention, "apply_async", lambda args, **_: turns.append(args))

    for arguments in turns:
        tasks.apply_retention(*arguments)
    assert (len(turns), Trace.objects.count()) == (5, 2)


@pytest.mark.django_db(transaction=True)
def test_deleting_beside_a_sender_leaves_no_stray_row(project):
    sent = threading.Event()

    def send():
        try:
            for number in range(1, 41):
                store_traces(project, traces(*(span(number, trace=trace) for trace in (3, 1, 2))))
        finally:
            sent.set()
            connection.close()

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send)
        while not sent.is_set():
            for trace in project.traces.all():
                deletion.delete_trace(trace)
        sending.result()
    # Sending again leaves traces to check, and a stray span key would make it skip a span.
    store_traces(project, traces(*(span(1, trace=trace) for trace in (3, 1, 2))))

    counts = dict(Trace.objects.values_list("pk", "span_count"))
    assert len(counts) == 3
    assert {pk: len(spans) for pk, spans in load_spans(counts).items()} == counts
    assert SpanKey.objects.count() == Blob.objects.count() == sum(counts.values())


def test_usage_tells_live_data_from_the_size_of_files(project):
    run = add_run(project, 0)
    add_run(Project.objects.create(name="other"), 0)
    size, before = len(run.first_trace.blobs.get().data), usage(project)
    delete_trace(run.first_trace)
    after = json.loads(command("usage", "--project", project.name, "--json").stdout)

    assert (before.project_spans, before.all_spans) == (size, 2 * size)
    assert (after["project_spans"], after["all_spans"]) == (0, size)
    assert after["span_files"] >= before.span_files > before.all_spans


def test_the_retention_command_changes_nothing_in_a_dry_run(project):
    add_run(project, 31)
    arguments = ("retention", "--project", project.name, "--days", "30")

    assert "Would delete 1 run, 1 trace, 2 spans" in command(*arguments, "--dry-run").stderr
    assert (Project.objects.get().retention_days, Run.objects.count()) == (None, 1)
    assert json.loads(command(*arguments, "--json").stdout)["runs"] == 1
    assert (Project.objects.get().retention_days, Run.objects.count()) == (30, 0)


def test_the_delete_commands(project):
    add_run(project, 0, 0)
    delete_turn = ("delete", "run", f"{2:032x}", "--project", project.name)

    assert [command(*delete_turn).exit_code for _ in range(2)] == [0, 1]
    assert not Trace.objects.exists()
    assert command("delete", "project", project.name, input="n\n").exit_code == 1
    assert command("delete", "project", project.name, "--yes").exit_code == 0
    assert not Project.objects.exists()

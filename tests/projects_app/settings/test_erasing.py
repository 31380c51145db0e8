"""Deleting every run that has an attribute."""

import json
from datetime import timedelta

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from ingest.otlp.messages import LogsRequest
from ingest.storage import store_logs, store_traces
from metrics_app.analysis import drain
from metrics_app.figures.rollups import jobs
from metrics_app.task_types.proposals import accept
from tests.cast import Script, record
from tests.commands import misstep
from tests.metrics_app.task_types.requests import ENGLISH, requests
from tests.people import key_holder, member
from traces_app.jobs.running import finish_jobs
from traces_app.models import Project

ANA = {"user.id": "ana"}


def erase(project, attribute="user.id=ana", **more):
    body = {"attribute": attribute, **more}
    route = f"/api/v1/projects/{project.name}/erase"
    return key_holder(project, "admin").post(route, body, "application/json")


def tables_holding(word):
    tables = {model._meta.db_table for model in apps.get_models()}
    query = "SELECT EXISTS (SELECT FROM {} AS each WHERE each::text ILIKE %s)"
    with connection.cursor() as cursor:
        return {
            table
            for table in tables
            if cursor.execute(query.format(table), [f"%{word}%"]).fetchone()[0]
        }


def on_resource(request, script):
    request.resource_spans[0].resource.attributes.add(key="user.id").value.string_value = "ana"


def on_event(request, script):
    event = request.resource_spans[0].scope_spans[0].spans[0].events.add(name="login")
    event.attributes.add(key="user.id").value.string_value = "ana"


def in_list_under_another_value(request, script):
    first, root = request.resource_spans[0].scope_spans[0].spans
    root.attributes.add(key="user.id").value.string_value = "bo"
    first.attributes.add(key="user.id").value.array_value.values.add(string_value="ana")


def on_log_record(request, script):
    logs = LogsRequest()
    records = logs.resource_logs.add().scope_logs.add().log_records
    entry = records.add(trace_id=bytes.fromhex(script.trace_id), event_name="gen_ai.choice")
    entry.span_id = script.spans[0].span_id
    entry.attributes.add(key="user.id").value.string_value = "ana"
    store_logs(Project.objects.get(name="support"), logs)


@pytest.mark.parametrize("analysed", [True, False])
@pytest.mark.parametrize("put", [on_resource, on_event, in_list_under_another_value, on_log_record])
def test_the_attribute_is_found_wherever_it_is(project, put, analysed):
    kept = record(project, Script(attributes={"user.id": "anabel", "owner": "ana"}).say("Hi"))
    script = Script().say("Hello")
    put(request := script.request(), script)
    store_traces(project, request)
    if analysed:
        drain(project)

    assert erase(project).json()["traces"] == 1
    assert list(project.traces.all()) == [kept.first_trace]


@pytest.mark.parametrize(
    ("attributes", "attribute"),
    [
        pytest.param({"user.id": 1042}, " user.id = 1042", id="a number"),
        pytest.param({"user.id": "a=" + "x" * 300}, "user.id=a=" + "x" * 300, id="long"),
        pytest.param({"user.id": "ana@example.com"}, "user.id=ana@example.com", id="redacted"),
        pytest.param(
            {"openinference.span.kind": "AGENT", "metadata": json.dumps({"customer": "c-7"})},
            "customer=c-7",
            id="in metadata",
        ),
    ],
)
def test_a_value_is_given_as_the_sender_knows_it(project, attributes, attribute):
    project.redaction_patterns = [r"\w+@example\.com"]
    project.save()
    record(project, Script(attributes=attributes).say("Hello"))
    assert erase(project, attribute).json()["runs"] == 1


def test_a_whole_conversation_goes_and_no_other_project_is_touched(project):
    talk = {"gen_ai.conversation.id": "talk"}
    record(project, Script(attributes=talk | ANA).say("Hi"), Script(attributes=talk).say("Bye"))
    other = Project.objects.create(name="other")
    record(other, Script(attributes=ANA).say("Hi"))

    counts = {"runs": 1, "traces": 2, "spans": 4}
    assert erase(project, dry_run=True).json() == {"dry_run": True, **counts}
    assert erase(project).json() == {"dry_run": False, **counts}
    assert (project.traces.count(), other.traces.count()) == (0, 1)


@pytest.mark.parametrize("accepted", [True, False])
def test_no_table_keeps_a_word_that_only_those_runs_had(project, accepted):
    others = [
        Script(text, outcome="success").call("look_up").say("It is done.")
        for _, text in requests(ENGLISH, 15)
    ]
    own = [
        Script("Transfer my zorbex account.", outcome="failure", attributes=ANA)
        .call("look_up", result="Error: no such zorbex", error="no such zorbex")
        .say("Sorry, zorbex.")
        for _ in range(15)
    ]
    record(project, *others, *own)
    finish_jobs(project)
    if accepted:
        proposals = project.type_proposals.values_list("pk", flat=True)
        accept(project, {pk: f"type {pk}" for pk in proposals})
        drain(project)
    assert {"traces_app_tasktypesearch", "traces_app_rundetail"} <= tables_holding("zorbex")

    result = misstep(
        "delete", "runs", "--attribute", "user.id=ana", "--project", "support", "--yes"
    )

    assert "Deleted 15 runs" in result.output
    assert tables_holding("zorbex") == set()
    assert "traces_app_tasktypesearch" in tables_holding("refund")


def test_rollups_forget_a_word_although_its_hour_is_still_busy(project, monkeypatch):
    monkeypatch.setattr(jobs, "MIN_RUNS", 1)
    now = timezone.now() - timedelta(minutes=1)
    own = Script(at=now, type="zorbex", id="1", attributes=ANA).call("get", error="no zorbex")
    record(project, own, Script(at=now).say("Hello"))
    jobs.update_rollups(project)
    assert "metrics_app_rolluprow" in tables_holding("zorbex")

    erase(project)
    finish_jobs(project)

    assert tables_holding("zorbex") == set()


@pytest.mark.parametrize("attribute", ["user.id", "user.id=", "=ana", "user.id= "])
def test_half_an_attribute_is_refused(project, attribute):
    assert "key=value" in erase(project, attribute).text
    result = misstep("delete", "runs", "--attribute", attribute, "--project", "support")
    assert (result.exit_code, "key=value" in result.stderr) == (1, True)


def test_the_page_shows_the_count_before_it_deletes(project):
    record(project, Script(attributes=ANA).say("Hi"))
    admin, page = member(project, "admin"), "/p/support/settings/privacy/erase"

    shown = admin.post(page, {"attribute": "user.id=ana", "confirmed": "user.id=bo"})
    assert ("Found 1 run" in shown.text, project.runs.count()) == (True, 1)
    admin.post(page, {"attribute": "user.id=ana", "confirmed": "user.id=ana"})
    assert not project.runs.exists()

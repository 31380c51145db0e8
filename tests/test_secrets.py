"""Plants a secret in every text field of every way in, and looks for it in every way out."""

import json
from importlib import import_module

import msgspec
import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from ingest.models import WaitingEntry
from ingest.otlp.compression import zstd
from ingest.otlp.messages import LogsRequest, TracesRequest
from metrics_app.analysis import drain
from projects_app.transfer.exporting import EXPORTS
from tests.cast import Script, record
from tests.ingest.importers import samples
from tests.people import key_holder
from tests.projects_app.transfer.helpers import take
from tests.test_access_to_every_url import IN_PROJECT
from tests.traces_app.redaction.test_text import KEY
from traces_app.database.deletion import delete_project
from traces_app.entries.causes import add_cause
from traces_app.entries.entering import add_score, set_labels
from traces_app.entries.reviews import save_review
from traces_app.models import Blob, Project, Review, Score, Tally
from traces_app.project_settings import ProjectSettings, TypeRule
from traces_app.redaction.text import MARKER

API = "/api/v1/projects/support"
CARD = "4111111111111111"
PLANTED = f"see {KEY} " + repr(f"card\n{CARD}")


def leaks(data):
    text = (data if isinstance(data, str) else data.decode(errors="replace")).lower()
    return KEY[-16:].lower() in text or CARD in text


def leaking_tables():
    found = ["blobs"] * any(leaks(zstd.decompress(bytes(b.data))) for b in Blob.objects.all())
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT array_agg(line::text)::text FROM "{table}" AS line')
            found += [table] * leaks(cursor.fetchone()[0] or "")
    return found


def fill(message):
    """Every field that the protocol has, so that a new one is covered too."""
    for field in message.DESCRIPTOR.fields:
        if field.type == field.TYPE_STRING and field.is_repeated:
            getattr(message, field.name).append(PLANTED)
        elif field.type == field.TYPE_STRING:
            prefix = "gen_ai.user.message " if field.name == "event_name" else ""
            setattr(message, field.name, prefix + PLANTED)
        elif field.name in ("trace_id", "span_id"):
            setattr(message, field.name, b"z" * (16 if field.name == "trace_id" else 8))
        elif field.type == field.TYPE_MESSAGE and not field.containing_oneof:
            inner = getattr(message, field.name)
            fill(inner.add() if field.is_repeated else inner)
    return message


def send_spans(api):
    for path, kind in (("traces", TracesRequest), ("logs", LogsRequest)):
        body = fill(kind()).SerializeToString()
        yield api.post(f"/v1/{path}", body, "application/x-protobuf")
    yield api.post("/v1/traces", json.dumps({"resourceSpans": PLANTED}), "application/json")


def call_the_api(api, run):
    def send(method, path, **data):
        response = api.generic(method, f"{API}/{path}", json.dumps(data), "application/json")
        assert response.status_code < 300, response.text
        return response

    url = f"runs/{run.trace_id}"
    yield send("POST", f"{url}/scores", value=1, name=PLANTED, source=PLANTED, comment=PLANTED)
    labels = dict.fromkeys(["task_type", "task_id", "variant", "complexity"], PLANTED)
    yield send("PATCH", url, **labels)
    yield send("POST", f"{url}/reviews", note=PLANTED, origin_step=2, cause="loop")
    yield send("POST", "causes", name=f"a {PLANTED}", description=PLANTED, group="planning")
    yield send("PATCH", "causes/loop", name=f"b {PLANTED}", description=PLANTED)
    run.project.issues.create(number=1, first_seen=run.occurred_at, last_seen=run.occurred_at)
    link = f"https://example.com/{KEY}"
    yield send("PATCH", "issues/1", title=PLANTED, tracker_url=link)
    yield send("PATCH", "issues/1", status="resolved", resolved_in=KEY)
    yield send("POST", "issues/1/comments", text=PLANTED)
    yield send("POST", "monitors", metric="success", min=0.5, filters={"variant": PLANTED})
    yield send("PATCH", "settings/judge", success_criteria={PLANTED: PLANTED})


def export_of_an_unredacted_project():
    settings = msgspec.to_builtins(ProjectSettings(type_rules=(TypeRule("called", KEY, KEY),)))
    raw = Project.objects.create(name="raw", redact_secrets=False, settings_json=settings)
    trace = record(raw, Script(PLANTED).call(PLANTED, {PLANTED: PLANTED}, PLANTED)).first_trace
    add_score(trace, PLANTED, 1, source=PLANTED, comment=PLANTED)
    set_labels(trace, {"variant": PLANTED})
    cause = add_cause(raw, PLANTED, "planning", description=PLANTED, key="own")
    for note in (PLANTED, f"{PLANTED} again"):
        save_review(trace, KEY, cause=cause, note=note, origin_anchor=KEY)
    raw.views.create(name=KEY, query=f"q={KEY}")
    drain(raw)
    export = take(raw)
    assert leaks(export)
    delete_project(raw)
    return export


def files(run):
    langfuse, label = samples.langfuse(), samples.agentrx_label()
    langfuse["scores"][0] |= {"name": PLANTED, "comment": PLANTED, "source": KEY}
    label["failures"][1]["step_reason"] = PLANTED
    chat = samples.chat(PLANTED) | {"messages": samples.talk(PLANTED), "task_type": PLANTED}
    yield from (langfuse, [label], [samples.agentrx()], chat)
    cell = f'"{PLANTED}"'
    yield (
        f"trace_id,session_id,task_id,outcome,task_type,variant,score:{KEY},comment,{KEY}\n"
        f"{run.trace_id},,,pass,{cell},,{cell},{cell},{cell}\n"
        f",{cell},,pass,{cell},,1,{cell},\n,,{cell},pass,{cell},x {KEY},1,{cell},\n"
        f"{KEY},,,pass,,,,,\n,,1,{KEY},,,,,\n"
    )


@pytest.mark.parametrize("keep_content", [True, False], ids=["with content", "without"])
def test_no_secret_gets_past_the_way_in(project, admin_client, keep_content):
    project.redaction_patterns, project.keep_content = [r"\b\d{16}\b"], keep_content
    project.save()
    api = key_holder(project, "admin")
    answers = [api.post(f"{API}/imports", export_of_an_unredacted_project(), "text/plain")]
    assert answers[0].json()["reviews"] == 1
    script = Script(PLANTED, attributes={PLANTED: PLANTED}).call("look", result=PLANTED)
    run = record(project, script.say(PLANTED))
    # A refusal may quote the request to its own sender, so only what is stored counts here.
    assert [each.status_code for each in send_spans(api)] == [200, 200, 400]
    answers += call_the_api(api, run)
    uploads = [SimpleUploadedFile(KEY, samples.encoded(each)) for each in files(run)]
    form = {"files": uploads, "variant": PLANTED}
    answers.append(admin_client.post("/p/support/upload", form, follow=True))
    drain(project)

    assert Score.objects.count() >= 4
    assert WaitingEntry.objects.exists()
    assert Score.objects.exclude(comment="").exists() is keep_content
    assert leaking_tables() == []
    assert [each.request["PATH_INFO"] for each in answers if leaks(each.content)] == []
    assert [name for name in EXPORTS if leaks(take(project, name))] == []
    if keep_content:  # without it, the same pages show less
        urls = [
            route.pattern.replace("<project>", "support").replace("<trace_id>", run.trace_id)
            for route in IN_PROJECT
            if "GET" in route.roles
        ]
        pages = {url: admin_client.get(url).getvalue() for url in urls if "<" not in url}
        assert sum(b"[redacted:" in page for page in pages.values()) > 10
        assert [url for url, page in pages.items() if leaks(page)] == []


def test_an_upgrade_cleans_what_was_stored_in_clear(project):
    project.redaction_patterns = [r"\b\d{16}\b"]
    project.save()
    without_content = Project.objects.create(name="quiet", keep_content=False)
    unredacted = Project.objects.create(name="raw", redact_secrets=False)
    trace = project.traces.create(trace_id="a" * 32, labels={"variant": PLANTED, "trial": 2})
    trace.scores.create(name=KEY, source=KEY, comment=PLANTED, value=1)
    Review.objects.create(trace=trace, reviewer="ana", note=PLANTED)
    Tally.objects.create(kind="requests_malformed", slot=0, count=1, reason=KEY)
    entry = {"target": {"task_id": KEY}, "task_type": KEY, "outcome": "success"}
    WaitingEntry.objects.create(project=project, entry=entry, place={"file": KEY}, task_id=KEY)
    for other, comment in ((without_content, "Private"), (unredacted, "password=hunter2")):
        other.traces.create(trace_id="a" * 32).scores.create(name="a", value=1, comment=comment)

    import_module("traces_app.migrations.0006_redact_entries").redact_entries(apps, None)
    waiting = import_module("ingest.migrations.0003_redact_waiting_entries")
    waiting.redact_waiting_entries(apps, None)

    assert leaking_tables() == []
    cleaned, *others = Score.objects.values_list("comment", flat=True)
    assert MARKER.sub("█", cleaned) == r"see █ 'card\n█'"
    assert others == ["", "password=hunter2"]
    assert project.traces.get().labels["trial"] == 2

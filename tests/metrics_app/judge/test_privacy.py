"""Nothing leaves the machine unasked, the key is never shown, and opinions follow their runs."""

import logging
import socket
import zipfile

import pytest
from django.db import connection

from ingest.otlp.compression import zstd
from metrics_app.judge.asking import ask_opinion, ask_question
from metrics_app.judge.errors import JudgeOffError
from metrics_app.judge.settings import change_settings, is_on, settings_of
from misstep.backup.archive import MANIFEST
from misstep.backup.writing import write_backup
from projects_app.transfer.exporting import EXPORTS
from review_app.causes.editing import merge_cause
from tests.cast import Script, record
from tests.commands import misstep
from tests.people import member
from tests.projects_app.transfer.helpers import bring, take
from tests.scripted_judge import KEY, Raw, answer, opinion, run_jobs
from tests.traces_app.redaction.test_text import KEY as SECRET
from traces_app.database.deletion import delete_project, delete_trace
from traces_app.models import Answer, JudgeSettings, Opinion, Project

EVERY_RUN = {"enabled": True, "runs": "random", "percent": 100}


def test_with_no_judge_configured_nothing_connects(project, judge, settings, monkeypatch):
    """Even if the project once turned one on, and OpenAI's own variables are set."""
    change_settings(project, **EVERY_RUN)
    settings.JUDGE_URL = ""
    monkeypatch.setenv("OPENAI_BASE_URL", judge.url)
    monkeypatch.setenv("OPENAI_API_KEY", "theirs")
    attempts = []

    def refuse(*address, **_):
        attempts.append(address)
        raise ConnectionRefusedError

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    run, admin = record(project, Script().say("Done.")), member(project, "admin")
    assert admin.get("/p/support/settings/judge").status_code == 200
    assert admin.post(f"/p/support/runs/{run.trace_id}/ask-judge", follow=True).status_code == 200
    run_jobs(project)
    assert misstep("judge", "--project", "support").exit_code == 1
    with pytest.raises(JudgeOffError):
        ask_opinion(run)
    assert attempts == []

    settings.JUDGE_URL = judge.url  # which shows that an attempt would have been seen
    misstep("judge", "--project", "support")
    assert {address[:2] for address in attempts} == {("127.0.0.1", judge.server_port)}


def test_the_variables_of_the_users_own_openai_client_are_ignored(
    project, judge, settings, monkeypatch
):
    settings.JUDGE_API_KEY = ""
    monkeypatch.setenv("OPENAI_BASE_URL", f"{judge.url}/theirs")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: theirs")
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "theirs")
    ask_opinion(record(project, Script().say("Done.")))
    assert "theirs" not in str(judge.headers[0])


def test_the_key_is_in_no_page_log_export_or_backup(
    project, transactional_db, judge, caplog, tmp_path
):
    caplog.set_level(logging.DEBUG)
    record(project, *(Script().say("Done.") for _ in range(4)))
    echo = f"You sent {KEY}."
    judge.reply(
        Raw(401, {"error": {"message": echo}}),
        opinion("failure", reason=echo),
        Raw(404, f"{'x' * 150} {echo * 20}"),
        Raw(500, {"error": {"sent": [echo]}}, {"X-Sent": KEY}),
    )
    shown = [misstep("judge", "--project", "support").output]
    assert judge.headers[0]["Authorization"] == f"Bearer {KEY}"

    admin, run = member(project, "admin"), Opinion.objects.get().trace.trace_id
    for root in ("/p/support", "/api/v1/projects/support"):
        shown += [admin.get(f"{root}/{path}").text for path in ("settings/judge", f"runs/{run}")]
    shown += [caplog.text, *(str(take(project, name)) for name in EXPORTS)]
    backup = backup_text(tmp_path)
    assert "You sent [key]." in backup
    assert "You sent [key]." in shown[1]
    assert not any(KEY[:9] in text for text in [*shown, backup])


def backup_text(folder):
    tables = write_backup(folder / "backup").tables
    with zipfile.ZipFile(folder / "backup") as archive:
        packed = [archive.read(table.member) for table in tables]
        return str([archive.read(MANIFEST), *map(zstd.decompress, packed)])


def test_secrets_are_redacted_in_what_is_sent_and_what_comes_back(project, judge):
    project.redact_secrets = False
    project.save()
    run = record(project, Script(f"Use {SECRET} for card 4111111111111111.").say("Done."))
    run.project.redaction_patterns = [r"\b\d{16}\b"]
    change_settings(project, success_criteria={"": f"It uses {SECRET}."})
    judge.reply(opinion(reason=f"It saw {SECRET} and 4111111111111111.\x00\ud800"))
    for text in (ask_opinion(run).reason, judge.prompts[0]):
        assert "[redacted:" in text
        assert SECRET not in text
        assert "4111111111111111" not in text


def test_replies_survive_an_export_and_go_with_their_runs(project, judge):
    def replies(of):
        rows = [
            model.objects.filter(trace__project=of).values().get() for model in (Opinion, Answer)
        ]
        return [{name: row[name] for name in row if not name.endswith("id")} for row in rows]

    run = record(project, Script().say("It is done."))
    change_settings(project, enabled=True, daily_runs=7, success_criteria={"": "It refunds."})
    judge.reply(opinion("failure", 2, "loop", "is done"), answer("yes", 2, "is done"))
    ask_opinion(run)
    ask_question(run, "Did it say so?")
    merge_cause(project, "loop", "flawed_plan")

    copy, bare = (
        Project.objects.create(name="copy"),
        Project.objects.create(name="bare", keep_content=False),
    )
    for target in (copy, copy, bare):
        bring(target, take(project))
    assert replies(copy) == replies(project)
    assert {row["reason"] + row["quote"] for row in replies(bare)} == {""}
    assert {each.cause.key for each in Opinion.objects.all()} == {"flawed_plan"}
    assert (settings_of(copy).success_criteria, is_on(copy)) == ({"": "It refunds."}, False)

    delete_trace(run.first_trace)
    delete_project(copy)
    delete_project(bare)
    assert (Opinion.objects.count(), Answer.objects.count()) == (0, 0)
    assert JudgeSettings.objects.get().project == project


def test_a_run_that_is_deleted_while_the_judge_reads_it_gets_no_opinion(
    project, transactional_db, judge
):
    def delete_it(_prompt):
        delete_trace(run.first_trace)
        connection.close()
        return opinion()

    run = record(project, Script().say("Done."))
    judge.reply(delete_it)
    change_settings(project, **EVERY_RUN)
    run_jobs(project)
    assert (len(judge.requests), Opinion.objects.count()) == (1, 0)
    assert not project.jobs.exclude(error=None).exists()

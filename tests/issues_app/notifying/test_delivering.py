import io
import json
import logging
import socket
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from issues_app.models import Delivery
from issues_app.notifying import sending
from issues_app.notifying.announcing import announce, end
from issues_app.notifying.channels import add_channel
from issues_app.notifying.delivering import deliver
from issues_app.notifying.messages import Message, as_text
from tests.commands import misstep
from tests.people import key_holder, member
from tests.receivers import webhook, webhook_url
from traces_app.jobs.requesting import kinds_with

CHANNELS = "/api/v1/projects/support/channels"


@pytest.fixture
def hook():
    with webhook() as receiver:
        yield receiver


def raise_alert(project):
    now = timezone.now()
    alert = project.alerts.create(
        kind="silence", metric="silence", message="Quiet.", since=now, raised_at=now, is_news=True
    )
    announce(alert)
    return alert


@pytest.fixture
def log(caplog):
    """What reaches Misstep's log. `caplog` alone also reads loggers that do not propagate."""
    caplog.set_level(logging.DEBUG)
    handler = logging.StreamHandler(io.StringIO())
    logging.getLogger().addHandler(handler)
    yield handler.stream
    logging.getLogger().removeHandler(handler)


def test_a_failure_is_shown_and_retried_and_its_all_clear_waits(project, hook, log):
    add_channel(project, "team", webhook_url(hook.port))
    end(raise_alert(project), "recovered")
    hook.status = 503
    assert deliver(project) <= timedelta(seconds=5)

    viewer = member(project, "viewer")
    listed = viewer.get("/api/v1/projects/support/deliveries").json()["results"]
    assert [each["state"] for each in listed] == ["waiting", "retrying"]
    for path in ("/p/support/issues/alerts", "/p/support/issues/channels", CHANNELS):
        shown = viewer.get(path).text
        assert "answered with HTTP status 503" in shown
        assert "s3cret" not in shown

    hook.status = 200
    Delivery.objects.update(due_at=timezone.now())
    assert deliver(project) is None
    assert [each["title"] for each in hook.received] == [
        "Misstep (support): Runs have stopped arriving",
        "Misstep (support): All clear: Runs have stopped arriving",
    ]
    assert hook.received[0]["message"] == "Quiet.\nhttp://127.0.0.1:4318/p/support/setup"
    assert "s3cret" not in log.getvalue()


def test_a_message_is_given_up_after_a_day(project, hook):
    add_channel(project, "team", webhook_url(hook.port))
    raise_alert(project)
    hook.status = 404
    Delivery.objects.update(created_at=timezone.now() - timedelta(hours=25))
    assert (deliver(project), Delivery.objects.get().state) == (None, "failed")


def test_a_hung_receiver_times_out_in_a_process_that_analyses_nothing(monkeypatch):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as never_answers:
        url = webhook_url(never_answers.getsockname()[1])
        assert "did not answer" in sending.send(url, Message("Title", "Body", "info"))
    assert "deliver" in kinds_with("own_process")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("get_order fell to <1% from >99.9%", "get_order fell to <1% from >99.9%"),
        ("<!channel> <@U1> <at>Ann</at>", "‹!channel› ‹＠U1› ‹at›Ann‹/at›"),
        ("@everyone\n# Now", "＠everyone # Now"),
        ("*a* _b_ `c` ~d~ ||e||", "∗a∗ ‗b‗ ˋcˋ ∼d∼ ¦¦e¦¦"),
        ("[pay](https://example.com)", "⟦pay⟧(https:∕/example.com)"),
    ],
)
def test_markup_and_mentions_stay_text(text, expected):
    assert as_text(text) == expected


def test_the_command_adds_lists_tests_and_removes_and_never_shows_the_url(project, hook):
    def channels(*arguments, **options):
        result = misstep("channels", *arguments, "--project", "support", **options)
        assert "s3cret" not in result.stdout + result.stderr
        return result

    url = webhook_url(hook.port)
    assert channels("add", "team", "nothing://s3cret").exit_code == 2
    assert channels("add", url, "team").exit_code == 2
    assert channels("add", "team", "-", input=url).exit_code == 0
    assert "Another channel has this name" in channels("add", "team", url).stderr
    assert "JSON" in channels("list").stdout
    assert (channels("test", "team").exit_code, len(hook.received)) == (0, 1)
    hook.status = 500
    assert channels("test", "team").exit_code == 1
    assert channels("remove", url).exit_code == 1
    channels("remove", "team")
    assert json.loads(channels("list", "--json").stdout) == []


def test_only_an_installation_admin_changes_channels(project, hook):
    admin, page = member(project, "admin"), "/p/support/issues/channels"
    new = {"name": "team", "url": webhook_url(hook.port)}
    for client in (admin, key_holder(project, "admin")):
        assert client.post(CHANNELS, new, content_type="application/json").status_code == 403
    assert admin.post(page, new).status_code == 403

    User.objects.update(is_superuser=True)
    assert "s3cret" not in admin.post(page, new, follow=True).text
    assert "s3cret" not in (refused := admin.post(page, new).text)
    assert "Another channel has this name" in refused
    number = project.channels.get().pk
    admin.post(f"{page}/{number}/test")
    deliver(project)
    assert hook.received[0]["title"] == "Misstep (support): Test"
    assert key_holder(project, "admin").delete(f"{CHANNELS}/{number}").status_code == 403
    assert admin.delete(f"{CHANNELS}/{number}").status_code == 204

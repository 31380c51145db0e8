"""The whole loop, on a real server and worker."""

from datetime import UTC, datetime, timedelta

import httpx

from tests.cast import Script
from tests.receivers import mail_server, mail_url, webhook, webhook_url
from tests.server import free_port, wait_for

PROJECT = "release-to-regression"
ERROR = "Gateway refused <b>card</b> <!channel> @everyone [pay](https://example.com) *now*"


def test_a_release_adds_an_error_that_is_announced_resolved_verified_and_regresses(server):
    api, hook_port, mail_port = server.api(PROJECT), free_port(), free_port()
    server.cli("channels", "add", "hook", webhook_url(hook_port), "--project", PROJECT)
    server.cli("channels", "add", "mail", mail_url(mail_port), "--project", PROJECT)

    def send(*scripts):
        body = b"".join(script.request().SerializeToString() for script in scripts)
        headers = {"Content-Type": "application/x-protobuf", **api.headers}
        url = f"{server.url}/v1/traces"
        httpx.post(url, content=body, headers=headers, trust_env=False).raise_for_status()
        wait_for(is_up_to_date)

    def is_up_to_date():
        status = api.get("status").json()
        return status["pending_runs"] == status["pending_jobs"] == 0

    def runs(count, variant, start, error=None):
        outcome = "failure" if error else "success"
        return [
            Script(at=start + timedelta(seconds=n), type="refund", variant=variant, outcome=outcome)
            .call("issue_refund", {"order": n}, error=error)
            .say("That is all.")
            for n in range(count)
        ]

    def results(path):
        return api.get(path).json()["results"]

    now = datetime.now(UTC)
    good, bad = now - timedelta(hours=2), now - timedelta(hours=1)
    send(*runs(100, "v1", good), *runs(20, "v2", bad, ERROR))
    (issue,), (alert,) = results("issues"), results("alerts")
    assert (alert["state"], alert["variant"]) == ("firing", "v2")
    assert [each["state"] for each in results("deliveries")] == ["retrying"] * 4

    with webhook(hook_port) as hook, mail_server(mail_port) as mail:

        def wait_for_messages(count):
            wait_for(lambda: len(hook.received) >= count <= len(mail.received))
            assert len(hook.received) == len(mail.received) == count

        wait_for_messages(2)
        texts = {each["type"]: each["message"] for each in hook.received}
        assert texts["failure"] == f"{alert['message']}\n{alert['url']}"
        assert f"{server.url}/p/{PROJECT}/issues/{issue['id']}" in texts["warning"]
        mails = "".join(each.get_body().get_content() for each in mail.received)
        for text in (texts["warning"], mails):
            assert "Gateway refused" in text
            assert not any(
                live in text for live in ("<b>", "<!channel>", "@everyone", "](", "*now*")
            )

        path = f"issues/{issue['id']}"
        api.patch(path, json={"status": "resolved"}).raise_for_status()
        later = datetime.now(UTC) + timedelta(seconds=2)
        send(*runs(40, "v3", later))
        assert api.get(path).json()["verified"]
        wait_for_messages(3)
        assert "All clear" in hook.received[-1]["title"]

        send(*runs(1, "v3", later + timedelta(minutes=1), ERROR))
        assert api.get(path).json()["status"] == "regressed"
        wait_for_messages(4)
        assert "has regressed" in mail.received[-1]["Subject"]

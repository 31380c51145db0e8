"""The calls to Apprise, which is large and so is imported only when it is needed.

A channel's URL holds its secret. Apprise and urllib3 quote parts of it in their logs, so those are
kept out of Misstep's log, and a failure is told in Misstep's own words.
"""

import logging
import re
from typing import Any

from issues_app.notifying.messages import Message

TIMEOUT_SECONDS = 20


def service_of(url: str) -> str | None:
    """The name of the service that this URL reaches, or None if it is no Apprise URL."""
    plugin = _apprise().Apprise.instantiate(url)
    return str(plugin.service_name) if plugin is not None else None


def send(url: str, message: Message) -> str | None:
    """Returns why it failed, or None once it is sent."""
    apprise = _apprise()
    asset = apprise.AppriseAsset(app_id="Misstep", app_desc="Misstep", image_url_mask="")
    sender = apprise.Apprise(asset=asset)
    sender.add(apprise.Apprise.instantiate(url, asset=asset) or [])
    with sender.notify(
        message.body,
        message.title,
        message.tone,
        body_format=apprise.NotifyFormat.TEXT,
        timeout=TIMEOUT_SECONDS,
    ) as result:
        if result:
            return None
        if result.timeout_count:
            return f"The receiver did not answer within {TIMEOUT_SECONDS} seconds."
        return _reason(" ".join(entry.message for entry in result.logs()))


def _reason(log: str) -> str:
    if status := re.search(r"error=([1-5][0-9][0-9])\b", log):
        return f"The receiver answered with HTTP status {status[1]}."
    if "connection error" in log.lower():
        return "The connection to the receiver failed or timed out."
    return "The receiver did not accept the message."


def _apprise() -> Any:
    import apprise

    for name in ("apprise", "urllib3"):
        logging.getLogger(name).propagate = False
    return apprise

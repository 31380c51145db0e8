"""The text of notifications."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urljoin

from django.conf import settings
from django.urls import reverse

from issues_app.models import Alert, Delivery
from issues_app.monitors.wording import headline
from issues_app.notifying.announcing import incident_of
from traces_app.filtering.selection import page_url
from traces_app.models import IssueEvent, IssueStatus, Project
from traces_app.text import counted

Tone = Literal["info", "success", "warning", "failure"]  # Apprise's types of notification

_MAX_ITEMS = 5

# Apprise escapes plain text for Slack and for HTML mail. It passes it as it is to Discord and
# Mattermost, and as the title of a Teams card, all of which act on Markdown and mentions. So the
# characters that start markup, a mention or a link are replaced with ones that look like them.
_LOOK_ALIKES = dict(zip("<>@*`~|[]_/", "‹›＠∗ˋ∼¦⟦⟧‗∕", strict=True))
_MARKUP = re.compile(r"[<>](?![0-9][0-9.]*%)|[@*`~|\[\]]|(?<![^\W_])_|_(?![^\W_])|(?<=:)/(?=/)")


@dataclass(frozen=True, slots=True)
class Message:
    title: str
    body: str
    tone: Tone


def as_text(text: str) -> str:
    """One line in which no chat service finds markup, a mention or a link."""
    return _MARKUP.sub(lambda found: _LOOK_ALIKES[found[0]], " ".join(text.split()))


def message_of(delivery: Delivery) -> Message | None:
    """None if there is nothing left to tell."""
    project = delivery.channel.project
    if delivery.kind == Delivery.Kind.TEST:
        return trial_message(project)
    if delivery.alert is None:
        return _news_of_issues(project, delivery.issue_events)
    title, alerts = headline(delivery.alert), list(incident_of(delivery.alert))
    if len(alerts) > 1:
        title += f", and {counted(len(alerts) - 1, 'more task type')} got worse"
    if delivery.kind == Delivery.Kind.ALERT:
        items = [(alert.message, alert.path) for alert in alerts]
        return _message(project, title, items, "failure")
    items = [(f"{each.get_ending_display() or ''} {_past(each)}", each.path) for each in alerts]
    has_recovered = all(alert.ending == Alert.Ending.RECOVERED for alert in alerts)
    if has_recovered:
        return _message(project, f"All clear: {title}", items, "success")
    return _message(project, f"Ended: {title}", items, "info")


def trial_message(project: Project) -> Message:
    text = "This channel works. It will get this project's alerts, new issues and regressions."
    return _message(project, "Test", [(text, page_url(project, "alerts"))], "info")


def _past(alert: Alert) -> str:
    return f"The alert was: {alert.message}"


def _news_of_issues(project: Project, event_pks: Sequence[int]) -> Message | None:
    events = IssueEvent.objects.filter(
        pk__in=event_pks,
        issue__status__in=[IssueStatus.OPEN, IssueStatus.REGRESSED],
        issue__merged_into=None,
    )
    titles, items = [], []
    for event in events.select_related("issue"):
        issue, is_new = event.issue, event.kind == IssueEvent.Kind.OPENED
        what = f"New issue {issue.number}" if is_new else f"Issue {issue.number} has regressed"
        brought = is_new and issue.first_variant
        release = f" It came with the release “{issue.first_variant}”." if brought else ""
        path = reverse("issue", kwargs={"project": project.name, "number": issue.number})
        titles.append(f"{what}: {issue.plain_title}")
        items.append((f"{what}: “{issue.title}”. {event.text}{release}", path))
    if not items:
        return None
    title = titles[0] if len(titles) == 1 else f"{len(titles)} new or regressed issues"
    return _message(project, title, items, "warning")


def _message(project: Project, title: str, items: Sequence[tuple[str, str]], tone: Tone) -> Message:
    """Each item is a text and the path that it links to."""
    paragraphs = [f"{as_text(text)}\n{_address(path)}" for text, path in items[:_MAX_ITEMS]]
    if len(items) > _MAX_ITEMS:
        paragraphs.append(f"And {len(items) - _MAX_ITEMS:,} more.")
    return Message(as_text(f"Misstep ({project.name}): {title}"), "\n\n".join(paragraphs), tone)


def _address(path: str) -> str:
    return urljoin(str(settings.LINK_BASE), path)

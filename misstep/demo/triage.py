"""What the shop's simulated team decided about its issues, and when.

Each decision is made when the runs before it have arrived, and no others. Whether an issue is then
verified or regresses is left to the later runs.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q

from issues_app.issues import editing
from issues_app.issues.jobs import group_issues
from misstep.demo.schedule import EXPIRED_TOKEN, PERIOD
from traces_app.models import IssueEvent, Project
from traces_app.vocabulary import FindingKind

AUTHOR = "Sample triage (simulated)"


class Decision(NamedTuple):
    kind: FindingKind
    tool: str
    comment: str
    make: Callable[..., None] = editing.resolve


# By how long ago they were made, oldest first.
MEETINGS = {
    PERIOD - EXPIRED_TOKEN: [
        Decision(FindingKind.TOOL_ERROR, "reverse_charge", "The token now renews itself."),
    ],
    timedelta(days=7): [
        Decision(FindingKind.LOOP, "get_order", "The prompt now says to read an order only once."),
    ],
    timedelta(days=4): [
        Decision(FindingKind.TOOL_ERROR, "reserve_item", "It now fetches the order and retries."),
        Decision(
            FindingKind.CRASH,
            "",
            "This is the model's provider. It is rare, so we can live with it.",
            partial(editing.ignore, until_it_grows=True),
        ),
    ],
}


def triage(project: Project, decisions: list[Decision], at: datetime) -> None:
    """Makes the decisions that an interrupted fill has not made yet, and dates them `at`."""
    group_issues(project)
    for decision in decisions:
        found = project.issues.filter(keys__kind=decision.kind, keys__subject=decision.tool)
        issue = found.first()
        if issue is None or issue.closed_at:
            continue
        with transaction.atomic():
            editing.comment(issue, decision.comment, AUTHOR)
            decision.make(issue, AUTHOR)
            project.issues.filter(pk=issue.pk).update(closed_at=at)
            history = IssueEvent.objects.filter(issue__project=project, created_at__gt=at)
            history.filter(Q(author=None) | Q(author=AUTHOR)).update(created_at=at)

"""The runs of an issue, by its number."""

import re

from django import forms
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from traces_app.models import Issue, IssueRun, Project


def read_issue_number(text: str) -> int:
    if not (found := re.fullmatch(r"#?([0-9]{1,9})", text)):
        raise forms.ValidationError("Give the number of an issue, such as 12.")
    return int(found[1])


def issue_numbered(project: Project, number: int) -> QuerySet[Issue]:
    """The issue with this number, or the one that it was merged into."""
    named = project.issues.filter(number=number)
    return Issue.objects.filter(pk__in=named.values(current=Coalesce("merged_into", "pk")))


def is_in_issue(project: Project, number: int) -> Q:
    # Looked up first, so that the planner knows how many runs the issue has.
    issue_pks = list(issue_numbered(project, number).values_list("pk", flat=True))
    return Q(pk__in=IssueRun.objects.filter(issue__in=issue_pks).values("run"))

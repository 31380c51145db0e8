"""An issue's title: its kind of problem, and the words that its latest errors share."""

from collections.abc import Mapping

from django.db.models import Count, Exists, OuterRef

from issues_app.issues.keys import shared_text
from issues_app.issues.sources import sightings_in
from traces_app.models import Issue, IssueKey, IssueRun, Project, Symptom
from traces_app.text import preview

MAX_TITLE_LENGTH = 200
_QUOTE_LENGTH = 100
_RUNS_COMPARED = 5


def write_title(issue: Issue) -> None:
    """From the issue's latest runs. It keeps its title if none of them shows its problem."""
    latest = issue.issue_runs.order_by("-occurred_at").values("run")[:_RUNS_COMPARED]
    symptoms = Symptom.objects.filter(key__issue=issue, run__in=latest)
    shown = list(symptoms.select_related("key", "run").order_by("key", "-run__occurred_at"))
    if not shown:
        return
    key = shown[0].key  # of a merged issue, the oldest
    places = [(symptom.run_id, symptom.step) for symptom in shown if symptom.key == key]
    runs = [symptom.run for symptom in shown if symptom.key == key]
    found = {
        (sighting.run_pk, sighting.step): sighting
        for source, sighting in sightings_in(issue.project, runs)
        if (source, sighting.kind, sighting.subject) == (key.source, key.kind, key.subject)
    }
    if not (sightings := [found[place] for place in places if place in found]):
        return
    issue.plain_title = preview(sightings[0].title, MAX_TITLE_LENGTH)
    if not issue.renamed:
        quote = preview(shared_text([each.error for each in sightings]), _QUOTE_LENGTH)
        title = f"{issue.plain_title}: {quote}" if quote else issue.plain_title
        issue.title = preview(title, MAX_TITLE_LENGTH)
        issue.quoted_trace_id = sightings[0].run_pk if sightings[0].error else None
    issue.save(update_fields=["title", "plain_title", "quoted_trace"])


def follow_renaming(titles: Mapping[int, str]) -> None:
    """These are the plain titles that issues would get today, after a cause was renamed, say."""
    issues = Issue.objects.filter(pk__in=list(titles)).alias(key_count=Count("keys"))
    for issue in issues.filter(key_count=1):  # a merged issue keeps the title that it had
        if issue.plain_title != preview(titles[issue.pk], MAX_TITLE_LENGTH):
            write_title(issue)


def restore_quotes(project: Project) -> None:
    """Where the run that a title quoted was deleted, quote the runs that are left."""
    has_error = Exists(IssueKey.objects.filter(issue=OuterRef("pk")).exclude(words=[]))
    has_runs = Exists(IssueRun.objects.filter(issue=OuterRef("pk")))
    for issue in project.issues.filter(has_error, has_runs, renamed=False, quoted_trace=None):
        write_title(issue)

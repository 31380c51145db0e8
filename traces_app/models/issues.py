"""Issues: recurring problems, each with its runs, a state and an owner. See `issues_app.issues`.

An issue, its keys, its history and people's choices of runs last. Symptoms and an issue's runs
are derived. They outlive the analysis that replaces a run, so they have no constraint on it.
"""

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from traces_app.models.projects import Project
from traces_app.models.runs import Run
from traces_app.models.traces import Trace

__all__ = [
    "Issue",
    "IssueChoice",
    "IssueEvent",
    "IssueGrouping",
    "IssueKey",
    "IssueRun",
    "IssueStatus",
    "Symptom",
    "UngroupedRun",
    "VariantStart",
]

TRACKER_URL = r"https?://[^\s\x00-\x1f]+"


class IssueStatus(models.TextChoices):
    OPEN = "open"
    REGRESSED = "regressed"
    RESOLVED = "resolved"
    IGNORED = "ignored"


class Issue(models.Model):
    """Change it through `issues_app.issues.editing`, which also writes its history."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="issues", db_index=False)
    number = models.IntegerField()  # its id in addresses, filters and the API
    # A merged issue is kept, so that its number still works. This never points to a merged one.
    merged_into = models.ForeignKey("self", models.CASCADE, null=True, related_name="merged")

    title = models.TextField()
    renamed = models.BooleanField(default=False)  # a person wrote the title
    # A title may quote a run. When that run is deleted, the plain title takes its place.
    quoted_trace = models.ForeignKey(
        Trace, models.DO_NOTHING, null=True, related_name="+", db_constraint=False
    )
    plain_title = models.TextField()

    assignee = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    tracker_url = models.TextField(default="", blank=True)

    # These are stored, because they must outlast the runs that they come from.
    first_seen = models.DateTimeField()
    last_seen = models.DateTimeField()
    first_variant = models.TextField(null=True)
    task_types = ArrayField(models.TextField(), default=list)

    status = models.TextField(choices=IssueStatus.choices, default=IssueStatus.OPEN.value)
    # The terms on which it was last resolved or ignored. A regression keeps them.
    closed_at = models.DateTimeField(null=True)
    resolved_in = models.TextField(null=True)  # a variant
    tolerated_rate = models.FloatField(null=True)
    until_it_grows = models.BooleanField(default=False)
    # Its old rate: it was in `old_hits` of the `old_runs` in which it could have been seen.
    old_hits = models.IntegerField(default=0)
    old_runs = models.IntegerField(default=0)
    clean_runs = models.IntegerField(default=0)  # such runs without it, since it was resolved
    verified_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["project", "number"], name="one_issue_per_number")
        ]

    def __str__(self) -> str:
        return f"#{self.number} {self.title}"

    @property
    def verified(self) -> bool:
        return self.verified_at is not None


class IssueKey(models.Model):
    """What the symptoms of one problem have in common. It gets an issue once it recurs."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="issue_keys", db_index=False)
    issue = models.ForeignKey(Issue, models.CASCADE, null=True, related_name="keys")
    source = models.TextField()  # a key of `issues_app.issues.sources.SOURCES`
    kind = models.TextField()  # such as a kind of finding, or the key of a cause
    subject = models.TextField(default="")  # such as a tool, or the name of a check
    # Short checksums of the words of its error, which tell similar errors but hold no text.
    words = ArrayField(models.IntegerField(), default=list)

    class Meta:
        indexes = [models.Index(fields=["project", "kind", "subject"], name="issue_key_family")]


class Symptom(models.Model):
    """A run shows a problem. Runs that went well have symptoms too, which show what is harmless."""

    pk = models.CompositePrimaryKey("run", "key")
    run = models.ForeignKey(
        Run, models.CASCADE, related_name="symptoms", db_index=False, db_constraint=False
    )
    key = models.ForeignKey(IssueKey, models.CASCADE, related_name="symptoms", db_index=False)
    step = models.IntegerField(null=True)
    is_minor = models.BooleanField(db_default=False)  # see `issues_app.issues.sightings`
    # Copied from the run, so that the list of issues need not read it.
    task_type = models.TextField()
    outcome = models.TextField()
    needs_review = models.BooleanField()  # it failed or is suspect
    # The issue that this step of the run was in, before a new analysis gave it another key.
    former_issue = models.ForeignKey(
        Issue, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )

    class Meta:
        indexes = [
            models.Index(
                fields=["key", "needs_review"],
                include=["run", "task_type", "outcome"],
                name="symptom_by_key",
            )
        ]


class IssueRun(models.Model):
    """A run is in an issue: it failed or is suspect and has the symptom, or someone added it."""

    pk = models.CompositePrimaryKey("run", "issue")
    run = models.ForeignKey(
        Run, models.CASCADE, related_name="issue_runs", db_index=False, db_constraint=False
    )
    issue = models.ForeignKey(Issue, models.CASCADE, related_name="issue_runs", db_index=False)
    step = models.IntegerField(null=True)  # where it shows; null if it is about the whole run
    # Copied from the run, so that the list of issues need not read it.
    occurred_at = models.DateTimeField()
    task_type = models.TextField()
    outcome = models.TextField()

    class Meta:
        indexes = [
            models.Index(
                fields=["issue", "occurred_at"],
                include=["run", "task_type", "outcome"],
                name="issue_run_by_time",
            )
        ]


class IssueChoice(models.Model):
    """Someone added a run to an issue, or removed it. This overrides the grouping."""

    issue = models.ForeignKey(Issue, models.CASCADE, related_name="choices")
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="issue_choices", db_index=False)
    belongs = models.BooleanField()
    anchor = models.TextField(null=True)  # of the step where it shows

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trace", "issue"], name="one_choice_each")]


class IssueEvent(models.Model):
    """One line of an issue's history, or a comment. It never holds the text of a run."""

    class Kind(models.TextChoices):
        OPENED = "opened"
        REGRESSED = "regressed"
        VERIFIED = "verified"
        RESOLVED = "resolved"
        IGNORED = "ignored"
        REOPENED = "reopened"
        RENAMED = "renamed"
        ASSIGNED = "assigned"
        LINKED = "linked"
        MERGED = "merged"
        RUN_ADDED = "run_added"
        RUN_REMOVED = "run_removed"
        COMMENTED = "commented"

    issue = models.ForeignKey(Issue, models.CASCADE, related_name="events")
    kind = models.TextField(choices=Kind.choices)
    author = models.TextField(null=True)  # a user's name or a key's; null for Misstep itself
    text = models.TextField()  # the comment, or a sentence that says what happened
    created_at = models.DateTimeField(default=timezone.now)

    # On a new issue or a regression: it came from a run that had just happened, so it is news.
    fresh = models.BooleanField(default=False)
    notified = models.BooleanField(default=False)

    class Meta:
        ordering = ["created_at", "id"]
        indexes = [
            models.Index(
                fields=["issue"], condition=Q(fresh=True, notified=False), name="issue_news"
            )
        ]


class IssueGrouping(models.Model):
    """The state of a project's grouping as a whole."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    grouping_version = models.IntegerField(default=0)  # that all its runs were last queued for


class UngroupedRun(models.Model):
    """A run was written, changed or removed, and its issues have yet to follow."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="+", db_index=False, db_constraint=False
    )
    run_pk = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["project", "id"], name="ungrouped_in_order")]


class VariantStart(models.Model):
    """When a variant's earliest run started. It outlasts that run."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="variant_starts", db_index=False
    )
    variant = models.TextField()
    first_seen = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "variant"], name="one_start_per_variant")
        ]

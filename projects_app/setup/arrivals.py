"""What has come into a project, and how far the analysis has got with it."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Max, Min, Q
from django.utils import timezone

from ingest.storage import tallies
from traces_app.access.roles import Role
from traces_app.models import Project, Trace

LISTED = 10
_DIALECT_TITLES = {
    "any_agent": "any-agent",
    "genai": "OpenTelemetry GenAI",
    "google_adk": "Google ADK",
    "haystack": "Haystack",
    "langfuse": "Langfuse",
    "langsmith": "LangSmith",
    "misstep": "Imported steps",
    "mlflow": "MLflow",
    "openinference": "OpenInference",
    "openllmetry": "OpenLLMetry",
    "pydantic_ai": "Pydantic AI",
    "vercel": "Vercel AI SDK",
}
_STALLED_AFTER = timedelta(minutes=2)


@dataclass(frozen=True, slots=True)
class Backlog:
    traces: int
    age: timedelta | None  # of the trace that has been due the longest

    @property
    def is_stalled(self) -> bool:
        return self.age is not None and self.age > _STALLED_AFTER


@dataclass(frozen=True, slots=True)
class Dialect:
    name: str
    traces: int
    last_at: datetime

    @property
    def title(self) -> str:
        return _DIALECT_TITLES.get(self.name, self.name)


@dataclass(frozen=True, slots=True)
class Arrivals:
    last_at: datetime | None
    dialects: list[Dialect]
    other_trace_count: int
    other_traces: list[Any]  # those that are not runs: `name` of the root span, `traces`, `last_at`
    failed: list[Trace]


def backlog(project: Project) -> Backlog:
    pending = project.traces.filter(due_at__isnull=False)
    found = pending.aggregate(traces=Count("pk"), since=Min("due_at"))
    age = max(timezone.now() - found["since"], timedelta(0)) if found["traces"] else None
    return Backlog(found["traces"], age)


def arrivals(project: Project) -> Arrivals:
    received = project.traces.filter(span_count__gt=0)
    no_run = Q(due_at=None, run=None, analysis_error=None)
    totals = received.aggregate(last_at=Max("last_received_at"), others=Count("pk", filter=no_run))
    by_name = (
        received.filter(no_run)
        .values("name")
        .annotate(traces=Count("pk"), last_at=Max("last_received_at"))
        .order_by("-traces", "name")
    )
    failed = received.filter(analysis_error__isnull=False).order_by("-last_received_at")
    return Arrivals(
        last_at=totals["last_at"],
        dialects=_dialects(project),
        other_trace_count=totals["others"],
        other_traces=list(by_name[:LISTED]),
        failed=list(failed[:LISTED]),
    )


def _dialects(project: Project) -> list[Dialect]:
    """A trace that mixes dialects counts under each."""
    mixes = project.traces.filter(dialects__isnull=False).values_list("dialects")
    counts: Counter[str] = Counter()
    latest: dict[str, datetime] = {}
    for names, traces, last_at in mixes.annotate(Count("pk"), Max("last_received_at")):
        for name in names or ():
            counts[name] += traces
            latest[name] = max(last_at, latest.get(name, last_at))
    return [Dialect(name, traces, latest[name]) for name, traces in counts.most_common()]


def refusals(project: Project, role: Role) -> list[tallies.RefusalRecord]:
    """A refusal with no project, as of an unknown key, counts only if there is no other project."""
    others = Project.objects.filter(simulated=False).exclude(pk=project.pk)
    is_only_one = role.can_admin and not others.exists()
    return [
        each
        for each in tallies.refusals(project)
        if each.project_is_known or (is_only_one and each.last_at >= project.created_at)
    ]

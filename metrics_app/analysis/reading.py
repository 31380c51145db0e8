"""Loads stored traces, and what people entered about them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.conf import settings

from ingest.spans import Span
from ingest.steps import ReadTrace, read_trace
from ingest.storage import load_spans
from metrics_app.task_types.stored import current_labeller
from traces_app.entries.reviews import current_reviews
from traces_app.models import Answer, Opinion, Project, Review, Score, Trace, first_that_fit


class Reading:
    """Traces of one project. Each is loaded only once, and in a fixed number of queries."""

    def __init__(self, project: Project) -> None:
        self.settings = project.settings
        self.labeller = current_labeller(project)
        self.spans: dict[int, list[Span]] = {}
        self.traces: dict[int, ReadTrace] = {}
        self.scores: dict[int, list[Score]] = defaultdict(list)
        self.reviews: dict[int, list[Review]] = defaultdict(list)
        self.opinions: dict[int, Opinion] = {}
        self.answers: dict[int, list[Answer]] = defaultdict(list)

    def open(self, traces: Iterable[Trace]) -> None:
        unopened = [trace.pk for trace in traces if trace.pk not in self.spans]
        if not unopened:
            return
        for pk, spans in load_spans(unopened).items():
            self.spans[pk] = spans
            self.traces[pk] = read_trace(spans, self.settings, max_spans=settings.MAX_SPANS_PER_RUN)

    def open_runs(self, runs: Sequence[Sequence[Trace]]) -> None:
        self.open(trace for traces in runs for trace in within_span_limit(traces))
        pks = [trace.pk for traces in runs for trace in traces]
        self.reviews.update(current_reviews(pks))
        for score in Score.objects.filter(trace__in=pks):
            self.scores[score.trace_id].append(score)
        first_pks = [traces[0].pk for traces in runs]
        opinions = Opinion.objects.only("model", "outcome", "step_count")
        self.opinions.update(opinions.in_bulk(first_pks))
        questions = [check.question for check in self.settings.checks if check.question]
        for answer in Answer.objects.filter(trace__in=first_pks, question__in=questions):
            self.answers[answer.trace_id].append(answer)


def within_span_limit(traces: Sequence[Trace]) -> Sequence[Trace]:
    """The earliest turns of a conversation that fit the limit for one run; at least the first."""
    return first_that_fit(traces, settings.MAX_SPANS_PER_RUN)

"""Builds one run's transcript from its spans, adds what people entered, and judges it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from ingest.spans import Span
from ingest.steps import build_transcript
from ingest.steps.run_labels import renamed
from ingest.transcript import Labels, Step, Transcript
from metrics_app.analysis.claims import with_running_flag
from metrics_app.analysis.garbage import without_garbage_collection
from metrics_app.analysis.grouping import turn_of
from metrics_app.analysis.reading import Reading, within_span_limit
from metrics_app.risk.inputs import Opined
from metrics_app.task_types.matching import OTHER
from metrics_app.task_types.words import opening_of
from metrics_app.verdicts import judge
from metrics_app.verdicts.shapes import Answered, Entries, StepVerdict, Verdict
from traces_app.entries.deciding import Corrections, corrections
from traces_app.models import Answer, Opinion, Project, Run, Trace
from traces_app.project_settings import ProjectSettings, TaskTypeSettings
from traces_app.vocabulary import Outcome


@dataclass
class Examined:
    traces: Sequence[Trace]  # earliest first
    spans: list[Span]
    transcript: Transcript
    entries: Entries
    settings: ProjectSettings
    opening: list[str] | None = None  # the user's first turns, if nobody stated a task type
    needs_task_type: bool = False
    opinion: Opined | None = None

    @property
    def pk(self) -> int:
        return self.traces[0].pk

    @cached_property
    def verdict(self) -> Verdict:
        """Worked out when first needed, since many pages read only the transcript."""
        return judge(self.transcript, self.entries, self.settings)

    def steps(self) -> Iterator[tuple[Step, StepVerdict]]:
        return zip(self.transcript.steps, self.verdict.steps, strict=True)


def examine(run: Run) -> Examined:
    """Read and judge a stored run. Spans that came since its analysis are included."""
    traces = with_running_flag(Trace.objects.filter(run=run)).order_by("pk")
    state = [(trace.pk, trace.revision, trace.running, trace.first_received_at) for trace in traces]
    return _examine_cached(run.project_id, run.pk, tuple(state))


@lru_cache(maxsize=2)  # a reviewer opens many steps of one run, and one run can be large
@without_garbage_collection()
def _examine_cached(project_pk: int, run_pk: int, _cache_key: tuple[object, ...]) -> Examined:
    """`_cache_key` changes whenever the run's traces do. It is not otherwise used."""
    traces = list(with_running_flag(Trace.objects.filter(run=run_pk)))
    if not traces:
        raise Run.DoesNotExist("The run was deleted or joined to another just now.")
    traces.sort(key=lambda trace: turn_of(trace).place)
    reading = Reading(Project.objects.get(pk=project_pk))
    reading.open_runs([traces])
    return examine_traces(traces, reading)


def examine_traces(traces: Sequence[Trace], reading: Reading) -> Examined:
    opened = within_span_limit(traces)
    quiet = not any(trace.running for trace in traces)
    transcript = build_transcript(
        [reading.traces[trace.pk] for trace in opened], reading.settings, quiet=quiet
    )
    transcript.spans_left_out += sum(trace.span_count for trace in traces[len(opened) :])
    labels = _with_entered_labels(transcript.labels, traces, reading.settings)
    opening, found = None, None
    if labels.type_is_default:
        opening = opening_of(transcript) or None
        found = reading.labeller.type_of(opening or ())
        if reading.labeller.searches:
            labels.task_type = renamed(found or OTHER, reading.settings.renamed_types)
    transcript.labels = _with_settings_of_type(labels, reading.settings)
    entries = _entries(traces, transcript, reading)
    spans = [span for trace in opened for span in reading.spans[trace.pk]]
    needs_task_type = opening is not None and found is None
    opinion = _current_opinion(reading.opinions.get(traces[0].pk), transcript)
    return Examined(
        traces, spans, transcript, entries, reading.settings, opening, needs_task_type, opinion
    )


def _current_opinion(opinion: Opinion | None, transcript: Transcript) -> Opined | None:
    """One that was given before the run's latest steps says little of how it ended."""
    if opinion and opinion.step_count >= len(transcript.steps):
        return Opined(opinion.model, opinion.outcome)
    return None


def _with_entered_labels(
    labels: Labels, traces: Sequence[Trace], settings: ProjectSettings
) -> Labels:
    """Labels set by API override the spans."""
    entered = {name: value for trace in traces for name, value in (trace.labels or {}).items()}
    if task_type := entered.get("task_type"):
        entered["task_type"] = renamed(task_type, settings.renamed_types)
        entered["type_is_default"] = False
    return replace(labels, **entered)


def _with_settings_of_type(labels: Labels, settings: ProjectSettings) -> Labels:
    """The task type's settings fill in what the run does not state."""
    of_type = settings.task_types.get(labels.task_type or "", TaskTypeSettings())
    if labels.expected_actions is None:
        labels.expected_actions = of_type.expected_actions
    if labels.min_steps is None:
        labels.min_steps = of_type.min_steps
    return labels


def _entries(traces: Sequence[Trace], transcript: Transcript, reading: Reading) -> Entries:
    reviews = [review for trace in traces for review in reading.reviews[trace.pk]]
    corrected = Corrections()
    if reviews:
        step_of = {at: step.number for step in reversed(transcript.steps) for at in step.anchors}
        corrected = corrections(reviews, step_of)
    entered = [score for trace in traces for score in reading.scores[trace.pk]]
    entered.sort(key=lambda score: (score.created_at, score.pk))
    stated = {score.name: score.value for score in transcript.scores if score.value is not None}
    return Entries(
        reviewer_outcome=corrected.outcome,
        api_outcome=next((Outcome(t.outcome) for t in reversed(traces) if t.outcome), None),
        scores=stated | {score.name: score.value for score in entered},
        wrong_choices=corrected.wrong_choices,
        overruled=corrected.overruled,
        answers=_current_answers(reading.answers[traces[0].pk], transcript),
    )


def _current_answers(answers: Sequence[Answer], transcript: Transcript) -> dict[str, Answered]:
    def step_of(anchor: str | None) -> int | None:
        return next((step.number for step in transcript.steps if anchor in step.anchors), None)

    return {
        answer.question: Answered(answer.value, step_of(answer.anchor), answer.reason)
        for answer in answers
        if answer.step_count >= len(transcript.steps)
    }

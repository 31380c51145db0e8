"""A few reviewed runs that show the judge how this team decides."""

from django.db.models import Case, QuerySet, When

from metrics_app.judge.run_text import Record, redacted_record
from traces_app.entries.causes import WRONG_GRADE
from traces_app.entries.deciding import deciding_review
from traces_app.entries.reviews import reviews_of_runs
from traces_app.models import Draw, Purpose, Review, Run, RunDetail
from traces_app.redaction.text import TextRedactor
from traces_app.text import preview
from traces_app.vocabulary import Outcome

_FAILURES = 2
_SUCCESSES = 2
_TEXT_LENGTH = 300


def examples_for(run: Run, redactor: TextRedactor) -> dict[str, Record]:
    """By trace id. The oldest are taken, so that few runs ever serve and the rest can test it."""
    others = _reviewed_runs_of_other_tasks(run).select_related("detail", "cause")
    others = others.order_by(Case(When(task_type=run.task_type, then=0), default=1), "pk")
    diagnosed = others.filter(cause__isnull=False).exclude(cause__key=WRONG_GRADE)
    failures = diagnosed.exclude(outcome=Outcome.SUCCESS)[:_FAILURES]
    successes = others.filter(outcome=Outcome.SUCCESS)[:_SUCCESSES]
    chosen = [*failures[:1], *successes[:1], *failures[1:], *successes[1:]]
    reviews = reviews_of_runs(each.pk for each in chosen)
    return {
        each.trace_id: _example(each, deciding_review(reviews.get(each.pk, [])), redactor)
        for each in chosen
    }


def _reviewed_runs_of_other_tasks(run: Run) -> QuerySet[Run]:
    """Another trial of the same task, or a copy of this run's review, would give the answer away.

    Random samples are left out as well: they measure the judge, so it must not have seen them.
    """
    reviews = Review.objects.filter(trace__project=run.project_id, replaced_at=None)
    graded_samples = Draw.objects.filter(purpose=Purpose.GRADE, trace__run__isnull=False)
    runs = (
        Run.objects.filter(pk__in=reviews.filter(in_bulk=False).values("trace__run"))
        .exclude(pk__in=graded_samples.values("trace__run"))
        .exclude(pk=run.pk)
    )
    if run.task_id:
        runs = runs.exclude(task_id=run.task_id)
    if request := RunDetail.objects.filter(run=run).values_list("request", flat=True).first():
        runs = runs.exclude(detail__request=request)
    return runs


def _example(run: Run, review: Review | None, redactor: TextRedactor) -> Record:
    def short(*texts: str | None) -> str:
        return preview(redactor.redact(" ".join(filter(None, texts))), _TEXT_LENGTH)

    failed = run.outcome != Outcome.SUCCESS
    origin = run.steps.filter(number=run.origin_step or 0).first() if failed else None
    return redacted_record(
        redactor,
        example_request=short(run.detail.request),
        example_answer=short(run.detail.final_answer),
        reviewed_as="failure" if failed else "success",
        went_wrong_at=origin and short(origin.text, origin.tool, origin.arguments, origin.result),
        cause=run.cause.key if failed and run.cause else None,
        note=review and short(review.note),
    )

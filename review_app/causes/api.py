"""The API behind the Causes page: costs, notes, agreement and similar failures."""

from collections.abc import Callable, Collection
from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework_dataclasses.serializers import DataclassSerializer

from metrics_app.dashboard.selecting import FILTER_PARAMETERS, SelectionAPIView
from review_app.api.views import OneRunView
from review_app.causes import notes, similar
from review_app.causes import serializers as shapes
from review_app.causes.agreement import Agreement, agreement, disputed_runs, side_by_side
from review_app.causes.report import CausesReport, causes_report
from traces_app.entries.causes import causes_by_key, project_causes
from traces_app.entries.reviews import set_final
from traces_app.filtering.review_filters import project_reviews
from traces_app.filtering.selection import Selection
from traces_app.models import Run
from traces_app.text import storable


def documented(responses: Any, *parameters: Any, **more: Any) -> Callable[..., Any]:
    return extend_schema(tags=["causes"], parameters=list(parameters), responses=responses, **more)


class _View(OneRunView, SelectionAPIView):
    @property
    def person(self) -> Any:
        return None if self.request.auth else self.request.user


class ReportView(_View):
    @documented(DataclassSerializer(dataclass=CausesReport), *FILTER_PARAMETERS)
    def get(self, request: Request) -> Response:
        """The ranking of causes, where failures begin, and how many runs are reviewed."""
        report = causes_report(self.selection(), project_causes(self.project))
        return Response(msgspec.to_builtins(report))


class NotesView(_View):
    @documented(shapes.NoteSerializer(many=True), shapes.NotesQuerySerializer, *FILTER_PARAMETERS)
    def get(self, request: Request) -> Response:
        """What reviewers wrote, latest first."""
        asked = self.query(shapes.NotesQuerySerializer)
        reviews = notes.unsorted_notes if asked["unsorted"] else notes.notes
        found = reviews(self.selection(), self.reader)
        return self.paged(found, shapes.NoteSerializer, load=notes.with_origins)


class SortView(_View):
    @documented(shapes.NoteSerializer, request=shapes.SortSerializer)
    def post(self, request: Request, trace_id: str) -> Response:
        """Give a cause to a review of a run that has none yet."""
        run, given = self.run(trace_id), self.body(shapes.SortSerializer)
        unsorted = notes.unsorted_notes(Selection(self.project), self.reader)
        review = unsorted.filter(trace__run=run, reviewer=storable(given["reviewer"])).first()
        cause = causes_by_key(self.project).get(given["cause"])
        if review is None:
            raise ValidationError(
                {"reviewer": "They have no review of this run that lacks a cause."}
            )
        if cause is None:
            raise ValidationError({"cause": "This project has no cause with that key."})
        saved = notes.sort_note(review, cause, self.reviewer, self.person)
        return Response(shapes.NoteSerializer(notes.with_origins([saved])[0]).data)


class AgreementView(_View):
    @documented(DataclassSerializer(dataclass=Agreement), *FILTER_PARAMETERS)
    def get(self, request: Request) -> Response:
        """How often the reviewers of one run agree, on its outcome, origin and cause."""
        return Response(msgspec.to_builtins(agreement(self.selection())))


class DisagreementsView(_View):
    @documented(shapes.DisagreementSerializer(many=True), *FILTER_PARAMETERS)
    def get(self, request: Request) -> Response:
        """The runs on which reviewers differ, those with no final review first."""
        runs = disputed_runs(self.selection(), self.reader)
        return self.paged(runs, shapes.DisagreementSerializer, load=side_by_side)


class FinalView(_View):
    @documented(shapes.DisagreementSerializer, request=shapes.FinalSerializer)
    def put(self, request: Request, trace_id: str) -> Response:
        """Make one reviewer's review the one that counts for the run."""
        run = self.run(trace_id)
        reviewer = self.body(shapes.FinalSerializer)["reviewer"]
        if not self.reader.readable(Run.objects.filter(pk=run.pk)).exists():
            raise ValidationError("The reviews of this run are hidden until you save your own.")
        reviews = project_reviews(self.project).filter(trace__run=run).order_by("created_at")
        if reviewer is None:
            for final in reviews.filter(is_final=True):
                set_final(final, is_final=False)
        elif review := reviews.filter(reviewer=storable(reviewer)).last():
            set_final(review)
        else:
            raise ValidationError({"reviewer": "They have no review of this run."})
        return Response(shapes.DisagreementSerializer(side_by_side([run])[0]).data)


class GroupsView(_View):
    @documented(DataclassSerializer(dataclass=similar.SimilarGroup, many=True), *FILTER_PARAMETERS)
    def get(self, request: Request) -> Response:
        """Unreviewed failed and suspect runs, grouped by signature, largest group first."""
        return self.paged(similar.similar_groups(self.selection()), load=msgspec.to_builtins)


class AlikeView(_View):
    @documented(shapes.MatchSerializer(many=True), shapes.AlikeQuerySerializer)
    def get(self, request: Request, trace_id: str) -> Response:
        """The unreviewed runs like one that you reviewed, each with the corresponding step."""
        source = self._source(trace_id)
        return self.paged(source.alike, shapes.MatchSerializer, load=source.matches)

    @documented(
        shapes.DoneSerializer, shapes.AlikeQuerySerializer, request=shapes.TraceIdsSerializer
    )
    def post(self, request: Request, trace_id: str) -> Response:
        """Apply your review of this run to runs like it. Reviewed runs are left alone."""
        asked = self.body(shapes.TraceIdsSerializer)["trace_ids"]
        return _done(asked, self._source(trace_id).apply(asked, self.person))

    def _source(self, trace_id: str) -> similar.SourceReview:
        asked = self.query(shapes.AlikeQuerySerializer)
        return similar.SourceReview(self.run(trace_id), self.reviewer, asked.get("issue"))


class UndoView(_View):
    @documented(shapes.DoneSerializer, request=shapes.TraceIdsSerializer)
    def post(self, request: Request) -> Response:
        """Undo the reviews that you applied in bulk to these runs."""
        asked = self.body(shapes.TraceIdsSerializer)["trace_ids"]
        own = project_reviews(self.project).filter(reviewer=self.reviewer, in_bulk=True)
        return _done(asked, similar.undo_copies(own.filter(trace__run__trace_id__in=asked)))


def _done(asked: list[str], done: Collection[str]) -> Response:
    left_alone = [trace_id for trace_id in asked if trace_id not in done]
    return Response({"done": sorted(done), "left_alone": left_alone})

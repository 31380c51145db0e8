"""`GET` and `POST runs/{trace_id}/reviews`."""

from typing import Any

from django.contrib.auth.models import User
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from review_app.api.views import OneRunView
from review_app.reviews.saving import review_run
from review_app.reviews.serializers import ReviewSerializer, as_json, reviews_json
from traces_app.entries.causes import causes_by_key
from traces_app.models import Cause, Run
from traces_app.text import label, storable
from traces_app.vocabulary import Outcome


class ReviewsView(OneRunView):
    serializer_class = ReviewSerializer

    @extend_schema(tags=["reviews"], responses=ReviewSerializer(many=True))
    def get(self, request: Request, trace_id: str) -> Response:
        """Each reviewer's current review of the run, oldest first."""
        run = self.run(trace_id)
        return self.paged(reviews_json([run.pk], self.reader).get(run.pk, []))

    @extend_schema(tags=["reviews"], responses={201: ReviewSerializer})
    def post(self, request: Request, trace_id: str) -> Response:
        """Save a review. It replaces the same reviewer's earlier one, which is kept."""
        run = self.run(trace_id)
        given = self.body(ReviewSerializer)
        graded = given["outcome"] in (Outcome.SUCCESS, Outcome.FAILURE)
        other_answers = (graded, given["cause"], given["note"], given["overruled"])
        if given["origin_step"] is None and not any(other_answers):
            raise ValidationError(
                "Give at least one of origin_step, cause, note, outcome and overruled."
            )
        review = review_run(
            run,
            self._reviewer(given.get("reviewer")),
            user=None if request.auth else request.user,
            cause=self._cause(given["cause"]),
            note=given["note"],
            outcome=given["outcome"],
            **_with_anchors(run, given),
        )
        return Response(as_json({run.pk: [review]})[run.pk][0], status.HTTP_201_CREATED)

    def _cause(self, key: str | None) -> Cause | None:
        causes = causes_by_key(self.project)
        if key is not None and key not in causes:
            known = ", ".join(name for name, cause in causes.items() if not cause.archived)
            problem = f"There is no cause {storable(key)!r}. The causes are: {known}."
            raise ValidationError({"cause": problem})
        return causes.get(key or "")

    def _reviewer(self, named: str | None) -> str:
        """A key may name any reviewer that is not an account. A person saves as themselves."""
        if named is None or named == self.reviewer:
            return self.reviewer
        if not self.request.auth or User.objects.filter(username=label(named)).exists():
            raise ValidationError({"reviewer": "A person's review can be saved only by them."})
        return named


def _with_anchors(run: Run, given: dict[str, Any]) -> dict[str, Any]:
    """The fields that name steps, with step numbers turned into anchors."""
    numbers = {
        "origin_step": [given["origin_step"]],
        "contributing_steps": given["contributing_steps"],
        "overruled": [each["step"] for each in given["overruled"]],
    }
    for field, of_field in numbers.items():
        if any(each is not None and not 1 <= each <= run.step_count for each in of_field):
            raise ValidationError({field: f"This run's steps are numbered 1 to {run.step_count}."})
    steps = run.steps.filter(number__in=[each for some in numbers.values() for each in some])
    anchor = {number: anchors[0] for number, anchors in steps.values_list("number", "anchors")}
    return {
        "origin_anchor": anchor.get(given["origin_step"]),
        "contributing_anchors": [anchor[number] for number in given["contributing_steps"]],
        "overruled": [(each["kind"], anchor.get(each["step"])) for each in given["overruled"]],
    }

"""`POST samples` draws runs to grade, and `GET samples` lists those that are still ungraded."""

from django.db.models import F, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from metrics_app.dashboard.selecting import FILTER_PARAMETERS, SelectionAPIView
from review_app.reviews import sampling
from review_app.reviews.queue import ENDED, SHUFFLED
from traces_app.entries.draws import never_had_a_chance
from traces_app.entries.reviews import drawn_for
from traces_app.filtering.metric_filters import GRADED_BY_HAND
from traces_app.models import Purpose, Run


class DrawSerializer(serializers.Serializer):
    size = serializers.IntegerField(
        default=sampling.SAMPLE_SIZE, min_value=1, max_value=sampling.MAX_SAMPLE_SIZE
    )
    only_new = serializers.BooleanField(
        default=False, help_text="Draw only among runs that no earlier draw covered."
    )


class DrawnRunSerializer(serializers.Serializer):
    trace_id = serializers.CharField()
    chance = serializers.FloatField(
        allow_null=True, help_text="Of being drawn, in any draw so far. Null if not recorded."
    )


class DrawnRunsSerializer(serializers.Serializer):
    results = DrawnRunSerializer(many=True)


class SamplesView(SelectionAPIView):
    serializer_class = DrawnRunsSerializer
    pagination_class = None

    @extend_schema(operation_id="samples_ungraded", tags=["reviews"], parameters=FILTER_PARAMETERS)
    def get(self, _request: Request) -> Response:
        """The drawn runs that wait for a grade, in the order in which to grade them."""
        drawn = drawn_for(self.selection().runs, Purpose.GRADE)
        return Response(_listed(drawn.exclude(GRADED_BY_HAND)))

    @extend_schema(
        tags=["reviews"],
        parameters=FILTER_PARAMETERS,
        request=DrawSerializer,
        responses={201: DrawnRunsSerializer},
    )
    def post(self, request: Request) -> Response:
        """Draw more runs at random. `PUT outcome` on each is its grade."""
        given = self.body(DrawSerializer)
        runs = self.selection().runs.filter(ENDED)
        if given["only_new"]:
            runs = runs.filter(never_had_a_chance(self.project))
        pks = sampling.draw(self.project, runs, Purpose.GRADE, given["size"])
        return Response(_listed(self.project.runs.filter(pk__in=pks)), status=201)


def _listed(runs: QuerySet[Run]) -> dict[str, object]:
    rows = runs.order_by(SHUFFLED).values("trace_id", chance=F("first_trace__chance__value"))
    return {"results": list(rows)}

"""Outcomes and scores for senders that know a conversation's id, but none of its trace ids."""

from django.db.models.functions import Now
from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from metrics_app.analysis import analyse_now
from review_app.api.serializers import OutcomeSerializer, ScoreSerializer
from traces_app.access.gates import ProjectAPIView
from traces_app.entries import entering as entries
from traces_app.models import Trace
from traces_app.text import label

_MAX_ANALYSED_FIRST = 50


class ConversationView(ProjectAPIView):
    def latest_run(self, conversation_id: str) -> Trace:
        """Its first trace, where entries go."""
        if not self.project.settings.join_conversations:
            raise Http404("This project does not join conversations. Name the run by its trace id.")
        # Only the analysis finds a trace's conversation, and a grade often follows within a moment.
        just_arrived = self.project.traces.filter(due_at__lte=Now(), can_wait=False)
        newest = just_arrived.order_by("-due_at").values_list("pk", flat=True)
        if pks := list(newest[:_MAX_ANALYSED_FIRST]):
            analyse_now(Trace.objects.filter(pk__in=pks))
        turns = self.project.traces.filter(conversation=label(conversation_id))
        analyse_now(turns.filter(can_wait=False))  # a postponed turn may start a new run
        if run := self.project.runs.filter(pk__in=turns.values("run")).first():
            return run.first_trace
        raise Http404(
            "No run has this conversation id. If its spans were sent just now, try again shortly."
        )


class ConversationOutcomeView(ConversationView):
    serializer_class = OutcomeSerializer

    def put(self, request: Request, conversation_id: str) -> Response:
        """State the outcome of the conversation's latest run."""
        stated = self.body(OutcomeSerializer)
        entries.set_outcome(self.latest_run(conversation_id), stated["outcome"])
        return Response(stated)


class ConversationScoresView(ConversationView):
    serializer_class = ScoreSerializer

    @extend_schema(responses={201: ScoreSerializer})
    def post(self, request: Request, conversation_id: str) -> Response:
        """Add a score to the conversation's latest run."""
        given = self.body(ScoreSerializer)
        score = entries.add_score(self.latest_run(conversation_id), **given)
        return Response(ScoreSerializer(score).data, status=201)

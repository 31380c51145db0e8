"""Postpones the new turns of a long conversation, because each analysis reads its whole run.

The wait grows with the run, and the turns that gather meanwhile share one analysis. A postponed
turn is still pending, and whoever waits for it gets it at once: see `hurry_postponed`.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from django.db.models import Max, Sum
from django.db.models.functions import Now

from metrics_app.analysis.claims import release
from metrics_app.analysis.grouping import conversation_of
from metrics_app.analysis.reading import Reading
from traces_app.models import Project, Trace

LONG_RUN_SPANS = 250  # a shorter run is cheap enough to analyse after every turn
WAIT_PER_SPAN = timedelta(milliseconds=20)
LONGEST_WAIT = timedelta(minutes=5)


def postpone_long_runs(project: Project, claimed: Sequence[Trace], reading: Reading) -> list[Trace]:
    """Returns the claimed traces that are to be analysed now."""
    turns: dict[str | None, list[Trace]] = defaultdict(list)
    for trace in claimed:
        turns[conversation_of(reading.traces[trace.pk].head, reading.settings)].append(trace)
    names = [name for name, traces in turns.items() if name and all(map(_is_new_turn, traces))]
    for name, until in _ends_of_waits(project, names).items():
        release(turns.pop(name), due_at=until, conversation=name)
    return [trace for traces in turns.values() for trace in traces]


def _is_new_turn(trace: Trace) -> bool:
    """Postponing a turn stores its conversation, so it happens only once."""
    return trace.complete and trace.conversation is None


def _ends_of_waits(project: Project, conversations: Collection[str]) -> dict[str, datetime]:
    """A wait starts when the last analysed turn arrived, so a turn after a pause has none."""
    analysed = project.traces.filter(conversation__in=conversations, run__isnull=False)
    long_runs = (
        analysed.values("conversation", "run")
        .annotate(spans=Sum("span_count"), arrival=Max("last_received_at"), now=Now())
        .filter(spans__gte=LONG_RUN_SPANS)
        .order_by("arrival")
    )
    return {
        run["conversation"]: end
        for run in long_runs
        if (end := run["arrival"] + min(run["spans"] * WAIT_PER_SPAN, LONGEST_WAIT)) > run["now"]
    }

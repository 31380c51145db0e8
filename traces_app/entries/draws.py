"""Records each run's chance of being drawn for grading.

A stratum holds the runs that took part in the same draws, so they all had the same chance.
"""

import secrets
from collections import Counter
from collections.abc import Collection

from django.db import connection
from django.db.models import Count, F, Max, Q, QuerySet

from traces_app.filtering.across_runs import among
from traces_app.models import Chance, Draw, Project, Purpose

# A new stratum is a hash of the old one and of this draw, cut to the 53 bits that JSON keeps.
_ADD_CHANCE = """
    INSERT INTO traces_app_chance AS earlier (trace_id, project_id, value, stratum)
    SELECT pk, %(project)s, %(chance)s, hashint8extended(%(first)s, %(draw)s) & %(mask)s
    FROM unnest(%(pks)s::bigint[]) AS pk
    ON CONFLICT (trace_id) DO UPDATE SET
        value = 1 - (1 - earlier.value) * (1 - excluded.value),
        stratum = hashint8extended(earlier.stratum, %(draw)s) & %(mask)s
"""


def grade_draws(project: Project) -> QuerySet[Draw]:
    return Draw.objects.filter(
        trace__project=project, trace__run__isnull=False, purpose=Purpose.GRADE
    )


def in_strata(project: Project, strata: Collection[int] | None = None) -> Q:
    """The runs of these strata, or of any."""
    chances = Chance.objects.filter(project=project)
    if strata is not None:
        chances = chances.filter(stratum__in=strata)
    return among(F("pk"), chances.values("trace"))


def stratum_sizes(project: Project, strata: Collection[int]) -> dict[int, int]:
    chances = Chance.objects.filter(project=project, stratum__in=strata)
    return dict(chances.values_list("stratum").annotate(runs=Count("*")))


def in_unrecorded_draws(project: Project) -> Q | None:
    """Release 0.1.0 recorded no chances. Its draws are taken to cover the runs that had arrived,
    of the task types that were drawn. None if there is no such draw."""
    draws = grade_draws(project).filter(had_grade=None)
    latest = dict(draws.values_list("trace__run__task_type").annotate(Max("drawn_at")))
    if not latest:
        return None
    had_arrived = Q(first_trace__first_received_at__lte=max(latest.values()))
    return had_arrived & Q(task_type__in=list(latest)) & ~in_strata(project)


def never_had_a_chance(project: Project) -> Q:
    unrecorded = in_unrecorded_draws(project)
    return ~in_strata(project) & (~unrecorded if unrecorded else Q())


def record_chance(project: Project, run_pks: Collection[int], chance: float) -> None:
    """These runs took part in a draw, in which each had this chance. Call it before drawing."""
    draw, taking_part = secrets.randbits(63), set(run_pks)

    def add(pks: Collection[int], first_stratum: int = 0) -> None:
        values = {"project": project.pk, "chance": chance, "first": first_stratum, "draw": draw}
        with connection.cursor() as cursor:
            cursor.execute(_ADD_CHANCE, values | {"pks": sorted(pks), "mask": 2**53 - 1})

    earlier: set[int] = set()
    if unrecorded := in_unrecorded_draws(project):
        earlier = taking_part & set(project.runs.filter(unrecorded).values_list("pk", flat=True))
        add(earlier, first_stratum=1)
    add(taking_part - earlier)
    add(_left_behind(project, taking_part))


def _left_behind(project: Project, taking_part: set[int]) -> list[int]:
    """Drawn runs that missed this draw although the rest of their stratum took part.

    Under a filter such as `outcome=unknown`, only their grade kept them out, so they stay with it.
    """
    drawn = Chance.objects.filter(trace__in=grade_draws(project).values("trace"))
    pairs = drawn.values_list("pk", "stratum")
    left = {pk: stratum for pk, stratum in pairs if pk not in taking_part}
    counts = Counter(left.values())
    sizes = stratum_sizes(project, list(counts))
    return [pk for pk, stratum in left.items() if counts[stratum] == sizes.get(stratum)]

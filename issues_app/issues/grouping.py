"""Gives runs their symptoms, and opens an issue for each key that recurs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from django.db.models import Count, Max
from django.utils import timezone

from ingest.transcript import Ending
from issues_app.issues.history import Kind, record_news
from issues_app.issues.keys import Keys
from issues_app.issues.members import update_members
from issues_app.issues.sightings import MIN_RUNS_IF_MINOR
from issues_app.issues.sources import SOURCES, sightings_in
from issues_app.issues.titles import write_title
from issues_app.issues.variants import note_variant_starts, variant_that_brought
from traces_app.database.bulk import Row, copy_rows
from traces_app.models import Issue, IssueKey, Project, Run, Symptom
from traces_app.text import counted
from traces_app.vocabulary import Outcome


def group_runs(project: Project, run_pks: Collection[int], *, is_new_way: bool = False) -> None:
    """Bring these runs' issues up to date, whether or not the runs still exist.

    Hold the lock on issues. `is_new_way` says that their stored symptoms are from other rules.
    """
    runs = list(project.runs.filter(pk__in=run_pks).exclude(ending=Ending.RUNNING).order_by("pk"))
    has_new_variant = note_variant_starts(project, runs)
    runs_needed = _replace_symptoms(project, run_pks, runs, is_new_way)

    opened, inherited, joining = [], [], set(run_pks)
    for key in _recurring(runs_needed):
        shown = dict(key.symptoms.filter(needs_review=True).values_list("run", "former_issue"))
        joining.update(shown)
        if former := _former_issue(project, list(shown.values())):
            key.issue = former
            inherited.append(former)
        else:
            key.issue = _new_issue(project, shown)
            opened.append((key.issue, shown.keys()))
        key.save(update_fields=["issue"])
    update_members(project, joining, is_news=True)

    for issue in [*inherited, *(issue for issue, _ in opened)]:
        write_title(issue)
    for issue, its_runs in opened:
        text = f"Opened after {counted(len(its_runs), 'run')} had this problem."
        record_news(issue, Kind.OPENED, text, its_runs & set(run_pks))
    if has_new_variant:
        for issue in project.issues.filter(merged_into=None):
            issue.first_variant = variant_that_brought(issue)
            issue.save(update_fields=["first_variant"])


def _replace_symptoms(
    project: Project, run_pks: Collection[int], runs: Sequence[Run], is_new_way: bool
) -> dict[int, int]:
    """Returns the keys that may now need an issue, each with the number of runs that opens it."""
    stored = Symptom.objects.filter(run__in=run_pks)
    earlier = defaultdict(list)
    for symptom in stored.select_related("key"):
        earlier[symptom.run_id, symptom.step].append(symptom)

    sightings = sightings_in(project, runs)
    keys, by_pk = Keys(project, sightings), {run.pk: run for run in runs}
    found = [(sighting, keys.of(source, sighting)) for source, sighting in sightings]
    kept = {(sighting.run_pk, key.pk) for sighting, key in found}
    rows: dict[tuple[int, int], Row] = {}
    runs_needed: dict[int, int] = {}
    for sighting, key in found:
        run = by_pk[sighting.run_pk]
        replaced = (
            old.key.issue_id or old.former_issue_id
            for old in earlier[run.pk, sighting.step]
            if old.key == key or (run.pk, old.key_id) not in kept
            if old.key.source == key.source and (is_new_way or old.key.kind == key.kind)
        )
        source = SOURCES[key.source]
        is_doubted = source.is_judgement or (run.suspect and not sighting.is_minor)
        row = {
            "run_id": run.pk,
            "key_id": key.pk,
            "step": sighting.step,
            "task_type": run.task_type,
            "outcome": run.outcome,
            "needs_review": run.outcome == Outcome.FAILURE
            or (run.outcome == Outcome.UNKNOWN and is_doubted),
            "former_issue_id": None if key.issue_id else next(replaced, None),
        }
        rows.setdefault((run.pk, key.pk), row)
        if row["needs_review"] and not key.issue_id:
            needed = MIN_RUNS_IF_MINOR if sighting.is_minor else source.min_runs
            runs_needed[key.pk] = min(needed, runs_needed.get(key.pk, needed))
    stored.delete()
    copy_rows(Symptom, list(rows.values()))
    return runs_needed


def _recurring(runs_needed: dict[int, int]) -> list[IssueKey]:
    """Those of the keys that have enough runs for an issue, most runs first."""
    waiting = IssueKey.objects.filter(pk__in=list(runs_needed), symptoms__needs_review=True)
    counted_keys = waiting.annotate(runs=Count("*")).order_by("-runs", "pk")
    return [key for key in counted_keys if key.runs >= runs_needed[key.pk]]


def _former_issue(project: Project, former_issues: Sequence[int | None]) -> Issue | None:
    """If at least half of a new key's runs come from issues, it is the commonest one's problem."""
    counts = Counter(filter(None, former_issues))
    if 2 * counts.total() < len(former_issues):
        return None
    issue = project.issues.get(pk=counts.most_common(1)[0][0])
    return issue.merged_into or issue


def _new_issue(project: Project, run_pks: Collection[int]) -> Issue:
    """`update_members` and `write_title` fill in the rest."""
    last_number = project.issues.aggregate(last=Max("number", default=0))["last"]
    runs = project.runs.filter(pk__in=run_pks)
    seen = runs.aggregate(at=Max("occurred_at", default=timezone.now()))["at"]
    title = f"Issue {last_number + 1}"
    return project.issues.create(
        number=last_number + 1, title=title, plain_title=title, first_seen=seen, last_seen=seen
    )

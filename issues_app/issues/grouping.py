"""Gives runs their symptoms, and opens an issue for each key that recurs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from django.db.models import Max
from django.utils import timezone

from ingest.transcript import Ending
from issues_app.issues.history import Kind, record_news
from issues_app.issues.keys import Keys
from issues_app.issues.members import update_members
from issues_app.issues.opening import recurring
from issues_app.issues.sightings import Sighting
from issues_app.issues.sources import SOURCES, sightings_in
from issues_app.issues.titles import follow_renaming, write_title
from issues_app.issues.variants import note_variant_starts, variant_that_brought
from traces_app.database.bulk import Row, copy_rows
from traces_app.models import Issue, IssueKey, Project, Run, Symptom
from traces_app.text import counted
from traces_app.vocabulary import Outcome

_Found = Sequence[tuple[Sighting, IssueKey]]


def group_runs(project: Project, run_pks: Collection[int], *, is_new_way: bool = False) -> None:
    """Bring these runs' issues up to date, whether or not the runs still exist.

    Hold the lock on issues. `is_new_way` says that their stored symptoms are from other rules.
    """
    runs = list(project.runs.filter(pk__in=run_pks).exclude(ending=Ending.RUNNING).order_by("pk"))
    has_new_variant = note_variant_starts(project, runs)
    sightings = sightings_in(project, runs)
    keys = Keys(project, sightings)
    found = [(sighting, keys.of(source, sighting)) for source, sighting in sightings]
    waiting = _replace_symptoms(run_pks, runs, found, is_new_way)

    opened, inherited, joining = [], [], set(run_pks)
    for key in recurring(project, waiting):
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

    follow_renaming({key.issue_id: sighting.title for sighting, key in found if key.issue_id})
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
    run_pks: Collection[int], runs: Sequence[Run], found: _Found, is_new_way: bool
) -> set[int]:
    """Returns the keys that may now need an issue."""
    stored = Symptom.objects.filter(run__in=run_pks)
    earlier = defaultdict(list)
    for symptom in stored.select_related("key"):
        earlier[symptom.run_id, symptom.step].append(symptom)

    by_pk = {run.pk: run for run in runs}
    kept = {(sighting.run_pk, key.pk) for sighting, key in found}
    rows: dict[tuple[int, int], Row] = {}
    waiting = set()
    for sighting, key in found:
        run = by_pk[sighting.run_pk]
        replaced = (
            old.key.issue_id or old.former_issue_id
            for old in earlier[run.pk, sighting.step]
            if old.key == key or (run.pk, old.key_id) not in kept
            if old.key.source == key.source and (is_new_way or old.key.kind == key.kind)
        )
        is_doubted = SOURCES[key.source].is_judgement or (run.suspect and not sighting.is_minor)
        row = {
            "run_id": run.pk,
            "key_id": key.pk,
            "step": sighting.step,
            "is_minor": sighting.is_minor,
            "task_type": run.task_type,
            "outcome": run.outcome,
            "needs_review": run.outcome == Outcome.FAILURE
            or (run.outcome == Outcome.UNKNOWN and is_doubted),
            "former_issue_id": None if key.issue_id else next(replaced, None),
        }
        rows.setdefault((run.pk, key.pk), row)
        if row["needs_review"] and not key.issue_id:
            waiting.add(key.pk)
    stored.delete()
    copy_rows(Symptom, list(rows.values()))
    return waiting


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

"""Whether a run succeeded, who says so, and whether anyone complained."""

from ingest.transcript import Ending, Transcript
from metrics_app.verdicts.shapes import Entries
from traces_app.project_settings import ProjectSettings
from traces_app.vocabulary import FindingKind, Outcome, OutcomeBasis

_INFERRED_FROM = {Ending.CRASHED: FindingKind.CRASH, Ending.LIMIT: FindingKind.NEVER_STOPPED}


def decide_outcome(
    transcript: Transcript, entries: Entries, settings: ProjectSettings
) -> tuple[Outcome, OutcomeBasis | None]:
    """The strongest stated outcome, else a failure inferred from the ending. Never a success."""
    for outcome, basis in (
        (entries.reviewer_outcome, OutcomeBasis.REVIEWER),
        (entries.api_outcome, OutcomeBasis.API),
        (_graded(entries, settings), OutcomeBasis.SCORE),
        (transcript.labels.outcome, OutcomeBasis.ATTRIBUTE),
    ):
        if outcome is not None and outcome != Outcome.UNKNOWN:
            return outcome, basis
    return infer_outcome(transcript, entries)


def infer_outcome(transcript: Transcript, entries: Entries) -> tuple[Outcome, OutcomeBasis | None]:
    """What the ending alone shows."""
    evidence = _INFERRED_FROM.get(transcript.ending)
    if evidence and all(kind != evidence for kind, _ in entries.overruled):
        return Outcome.FAILURE, OutcomeBasis.INFERRED
    return Outcome.UNKNOWN, None


def without_grades(entries: Entries, settings: ProjectSettings) -> Entries:
    """The entries without any outcome, review or grade score."""
    scores = {name: value for name, value in entries.scores.items() if name != settings.grade_score}
    return Entries(scores=scores, answers=entries.answers)


def has_complaint(entries: Entries, settings: ProjectSettings) -> bool:
    """Only unhappy people give a complaint score, so its value does not matter."""
    return any(name in entries.scores for name in settings.complaint_scores)


def _graded(entries: Entries, settings: ProjectSettings) -> Outcome | None:
    grade = entries.scores.get(settings.grade_score) if settings.grade_score else None
    if grade is None:
        return None
    return Outcome.SUCCESS if grade >= settings.grade_threshold else Outcome.FAILURE

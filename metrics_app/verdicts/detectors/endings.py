"""Runs that ended wrongly: too soon, too late, never, or in a crash."""

from collections.abc import Iterator

from ingest.transcript import Ending
from metrics_app.verdicts.case import Case
from metrics_app.verdicts.shapes import Finding
from metrics_app.verdicts.stopping import STOP_FINDINGS
from metrics_app.verdicts.wording import quoted
from traces_app.vocabulary import FindingKind


def bad_stop(case: Case) -> Iterator[Finding]:
    if kind := STOP_FINDINGS.get(case.stop_seen.stop):
        yield Finding(kind, case.stop_seen.step, case.stop_seen.reason)


def crash(case: Case) -> Iterator[Finding]:
    if case.transcript.ending is Ending.CRASHED:
        detail = case.transcript.ending_detail
        message = f"The run crashed: {quoted(detail)}" if detail else "The run crashed."
        yield Finding(FindingKind.CRASH, None, message)

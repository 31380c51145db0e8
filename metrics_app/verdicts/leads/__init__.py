"""Evidence within one run that a step is its origin. Where there is none, there is no lead."""

from collections import Counter
from collections.abc import Callable, Iterable

from metrics_app.verdicts.case import Case
from metrics_app.verdicts.leads import actions, delegation, statements
from metrics_app.verdicts.leads.from_findings import from_findings
from metrics_app.verdicts.leads.weights import LATER
from metrics_app.verdicts.outcome import has_complaint
from metrics_app.verdicts.shapes import Lead
from metrics_app.verdicts.suspicion import is_suspect
from traces_app.text import storable
from traces_app.vocabulary import Outcome

MAX_LEADS = 10
MAX_LEADS_OF_A_RULE = 3

RULES: tuple[Callable[[Case], Iterable[Lead]], ...] = (
    from_findings,
    statements.unsupported_figures,
    statements.made_up_data,
    delegation.failed_delegations,
    actions.blocking_write,
    actions.left_undone,
    actions.after_failure,
    actions.misleading_user,
    actions.empty_result,
    actions.crash,
    actions.intervention,
)


def find_leads(case: Case) -> list[Lead]:
    """The strongest leads of a run that failed or is suspect."""
    suspect = is_suspect(case.findings, has_complaint(case.entries, case.settings))
    if case.outcome is Outcome.SUCCESS or (case.outcome is Outcome.UNKNOWN and not suspect):
        return []
    earlier: Counter[str] = Counter()
    leads = []
    for lead in sorted((lead for rule in RULES for lead in rule(case)), key=_best_first):
        if earlier[lead.rule] < MAX_LEADS_OF_A_RULE:
            lead.weight = round(lead.weight * LATER ** earlier[lead.rule], 3)
            lead.reason = storable(lead.reason)
            leads.append(lead)
        earlier[lead.rule] += 1
    return sorted(leads, key=_best_first)[:MAX_LEADS]


def _best_first(lead: Lead) -> tuple[float, int]:
    return -lead.weight, lead.step

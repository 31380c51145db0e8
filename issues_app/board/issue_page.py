"""One issue: what happens, where and how often, and what people have done about it."""

from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Count, Q
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from issues_app.board.actions import act
from issues_app.board.spread import spread_of
from issues_app.issues.editing import IssueError
from issues_app.issues.listing import examples_of, get_issue, summary_of
from issues_app.issues.states import verification_of
from review_app.causes import notes
from review_app.reader import Reader
from traces_app.access.gates import Role, project_page, reviewer_name
from traces_app.filtering.review_filters import project_reviews
from traces_app.filtering.selection import Selection
from traces_app.models import Finding, Issue, Project, Run, Step, VariantStart

_EXAMPLES = 5
_NOTES = 5
_CAUSES = 5
_VARIANTS_OFFERED = 30
_FORMS_WITH_FIELDS = ("resolve", "rename", "link", "merge", "comment")  # they show their own errors


@dataclass(frozen=True)
class Example:
    run: Run
    step: Step | None
    finding: Finding | None


@project_page(Role.VIEWER)
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache  # or Back would show the issue in the state that it had before
def issue(request: Any, project: Project, number: int) -> HttpResponse:
    try:
        if request.method == "POST":
            act(project, number, request.POST, reviewer_name(request))
    except IssueError as error:
        # The page shows the issue as it is now, and the form still holds what was typed.
        refusal = {"problem": str(error), "posted": request.POST}
        refusal["refused_form"] = request.POST.get("action") in _FORMS_WITH_FIELDS
        return _page(request, _find(project, number), refusal, status=400)
    except Issue.DoesNotExist:
        raise Http404("This project has no issue with that number.") from None
    found = _find(project, number)
    if request.method == "POST" or found.number != number:
        place = "comment" if request.POST.get("action") == "comment" else None
        return redirect(reverse("issue", args=[project.name, found.number], fragment=place))
    return _page(request, found, {})


def _find(project: Project, number: int) -> Issue:
    try:
        return get_issue(project, number)
    except Issue.DoesNotExist:
        raise Http404("This project has no issue with that number.") from None


def _page(request: Any, issue: Issue, refusal: dict[str, Any], status: int = 200) -> HttpResponse:
    # The history is read first, so that it claims no change that the rest of the page lacks.
    events = list(issue.events.all())
    issue.refresh_from_db()
    selection = Selection(request.project).narrow(issue=issue.number)
    context = {
        "issue": issue,
        "events": events,
        "seen": max((event.pk for event in events), default=0),
        "summary": summary_of(issue),
        "query": selection.query,
        "verification": verification_of(issue),
        "spread": spread_of(issue, selection, events),
        "examples": _examples(issue),
    }
    context |= _reviews(selection, Reader.of(request, request.project, request.role))
    if request.role.can_review:
        context |= _choices(request.project, issue)
    return render(request, "issues_app/issue.html", context | refusal, status=status)


def _examples(issue: Issue) -> list[Example]:
    chosen = examples_of(issue, _EXAMPLES)
    steps = Step.objects.filter(pk__in=[(each.run_id, each.step) for each in chosen if each.step])
    step_of = {step.run_id: step for step in steps}
    findings = Finding.objects.filter(
        run__in=[each.run_id for each in chosen],
        kind__in=issue.keys.values("kind"),
        overruled=False,
    )
    finding_at = {(each.run_id, each.step): each for each in findings.reverse()}
    return [
        Example(each.run, step_of.get(each.run_id), finding_at.get((each.run_id, each.step)))
        for each in chosen
    ]


def _reviews(selection: Selection, reader: Reader) -> dict[str, Any]:
    """What reviewers said of the issue's runs, and a review that the reader could copy."""
    reviewed = selection.runs.filter(reviewed=True)
    causes = reader.readable(reviewed).exclude(cause=None).values("cause__key", "cause__name")
    own = project_reviews(reader.project).filter(
        reviewer=reader.name, in_bulk=False, cause__isnull=False, trace__run__in=reviewed
    )
    return {
        "reviewed": reviewed.count(),
        "waiting": selection.narrow(needs_review=True, reviewed=False).runs.count(),
        "causes": causes.annotate(runs=Count("pk")).order_by("-runs", "cause__key")[:_CAUSES],
        "notes": notes.with_origins(notes.notes(selection, reader)[:_NOTES]),
        "reader": reader,
        "own_run": own.order_by("created_at").values_list("trace__run__trace_id", flat=True).last(),
    }


def _choices(project: Project, issue: Issue) -> dict[str, Any]:
    """What the page's forms offer."""
    people = User.objects.filter(Q(memberships__project=project) | Q(is_superuser=True))
    owners = people.filter(Q(is_active=True) | Q(pk=issue.assignee_id or 0))
    variants = VariantStart.objects.filter(project=project).order_by("-first_seen")
    return {
        "owners": owners.order_by("username").values_list("username", flat=True).distinct(),
        "variants": variants.values_list("variant", flat=True)[:_VARIANTS_OFFERED],
        "other_issues": project.issues.filter(merged_into=None).exclude(pk=issue.pk),
    }

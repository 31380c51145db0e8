"""A run's issues on its own page, where a reviewer can add the run to one or remove it."""

from typing import Any

from django.http import HttpResponse, HttpResponseBadRequest
from django.shortcuts import render

from issues_app.issues import editing
from issues_app.issues.listing import get_issue, issues_of_run
from review_app.runs.place import find_run, number_in
from traces_app.access.gates import Role, project_action, reviewer_name
from traces_app.models import Issue, Project, Run

_MAX_OFFERED = 200


def issues_shown(request: Any, run: Run) -> dict[str, Any]:
    """The context of `run_issues.html`."""
    own = issues_of_run(run)
    others = run.project.issues.filter(merged_into=None).exclude(pk__in=[e.issue_id for e in own])
    offered = others.order_by("-last_seen")[:_MAX_OFFERED] if request.role.can_review else []
    return {"request": request, "run": run, "own": own, "offered": offered}


@project_action(Role.REVIEWER)
def change(request: Any, project: Project, trace_id: str) -> HttpResponse:
    """The form names an issue as `add`, with the `step` where it shows, or else as `remove`."""
    run, posted, author = find_run(project, trace_id), request.POST, reviewer_name(request)
    is_adding = "add" in posted
    try:
        issue = get_issue(project, number_in(posted, "add" if is_adding else "remove") or 0)
        if is_adding:
            editing.add_run(issue, run, author, step=number_in(posted, "step"))
        else:
            editing.remove_run(issue, run, author)
    except Issue.DoesNotExist:
        return _refuse("This project has no issue with that number.")
    except editing.IssueError as error:
        return _refuse(str(error))
    done = f"{'Added to' if is_adding else 'Removed from'} #{issue.number}."
    return render(
        request, "issues_app/run_issues.html", issues_shown(request, run) | {"done": done}
    )


def _refuse(reason: str) -> HttpResponse:
    return HttpResponseBadRequest(reason, content_type="text/plain; charset=utf-8")

"""What a release's sample backup holds. All of it is simulated."""

from dataclasses import replace

from django.contrib.auth.models import User

from issues_app.issues import editing
from issues_app.monitors.adding import add_monitor
from issues_app.notifying.channels import add_channel
from metrics_app.analysis import drain
from metrics_app.task_types.proposals import accept, with_examples
from review_app.reviews.sampling import draw
from tests.cast import Script, record
from tests.load import varied_run
from tests.metrics_app.task_types.requests import requests
from tests.projects_app.transfer.helpers import bring
from traces_app.checks import Check, CheckKind
from traces_app.database.pending import change_settings
from traces_app.entries.entering import add_score, set_outcome
from traces_app.entries.reviews import save_review
from traces_app.jobs.running import finish_jobs
from traces_app.models import Membership, Opinion, Project, Purpose


def fill():
    project = Project.objects.create(name="sample", simulated=True, retention_days=900)
    failed = record(project, *map(varied_run, range(12)))
    save_review(failed.first_trace, "sample", note="It went on after the timeout.")
    _fill_unlabelled(Project.objects.create(name="unlabelled", simulated=True))


def settle(project):
    drain(project)
    finish_jobs(project)


def _fill_unlabelled(project):
    """Runs with no labels, and one of each thing that people enter about them."""
    Membership.objects.create(project=project, user=User.objects.create_user("owner"), role="admin")
    check = Check("No refunds", CheckKind.FORBIDS, tool="refund")
    change_settings(project, lambda settings: replace(settings, checks=[check]))
    first = record(project, *(Script(text).call(tool).say("Done.") for tool, text in requests()))
    settle(project)

    for proposal in with_examples(project, project.type_proposals.all()):
        if "password" in proposal.examples[0]:
            accept(project, {proposal.id: "sign-in"})
    issue = project.issues.get()
    editing.rename(issue, "Refunds without approval", "owner")
    editing.assign(issue, "owner", "owner")
    editing.comment(issue, "The prompt allows it.", "owner")
    editing.resolve(issue, "owner", "v2")
    add_monitor(project, {}, metric="tool_success", min=0.9, window_hours=24, min_runs=20)
    add_channel(project, "Team", "json://127.0.0.1:9/hook")
    project.views.create(name="Risky", query="risk=0.5..")
    add_score(first.first_trace, "critic", 0.25)
    said = {"step_count": 3, "model": "scripted", "prompt_version": 1}
    Opinion.objects.create(trace=first.first_trace, outcome="failure", reason="No check.", **said)
    for pk in draw(project, project.runs.all(), Purpose.GRADE, 10):
        set_outcome(project.traces.get(pk=pk), "failure")
    undrawn = project.runs.filter(sampled=False).first()
    bring(project, f"trace_id,outcome\n{undrawn.trace_id},failure\n", name="grades.csv")
    settle(project)

"""A project's list of root causes, and the defaults that every project starts with."""

import hashlib

from django.utils.text import slugify

from traces_app.models import Cause, Project
from traces_app.redaction import redacted
from traces_app.text import preview
from traces_app.vocabulary import CauseGroup
from traces_app.web.formatting import label

WRONG_GRADE = "wrong_grade"  # the one default cause that says the run did not fail

GROUP_NAMES = {
    CauseGroup.ACTION_SELECTION: "Action selection",
    CauseGroup.TOOL_EXECUTION: "Tool execution",
    CauseGroup.PLANNING: "Planning",
    CauseGroup.MEMORY: "Memory and state",
    CauseGroup.STOPPING: "Stopping",
    CauseGroup.RECOVERY: "Recovery",
    CauseGroup.HANDOFF: "Handoff",
    CauseGroup.NOT_THE_AGENT: "Not the agent",
    CauseGroup.OTHER: "Other",
}

DEFAULT_CAUSES = {
    CauseGroup.ACTION_SELECTION: {
        "wrong_tool": "Called a tool that was not the one for the job.",
        "repeated_failed_action": "Tried again, unchanged, what had already failed.",
        "broke_policy": "Did something that its instructions forbid.",
    },
    CauseGroup.TOOL_EXECUTION: {
        "bad_arguments": "Called the right tool with wrong or malformed arguments.",
        "tool_unavailable": "A tool timed out, was down or refused the call.",
        "silent_tool_failure": "A tool reported success but gave an error or a wrong result.",
        "misread_result": "Drew the wrong conclusion from a correct result.",
    },
    CauseGroup.PLANNING: {
        "flawed_plan": "Took an approach that could not reach the goal.",
        "loop": "Went round the same steps without getting further.",
        "premature_convergence": "Settled on the first plausible answer without checking it.",
    },
    CauseGroup.MEMORY: {
        "lost_constraint": "Forgot something that it had been told or had found out.",
        "invented_fact": "Stated or used something that nothing in the run supports.",
    },
    CauseGroup.STOPPING: {
        "stopped_early": "Finished or gave up with work still to do.",
        "stopped_late": "Kept going after the task was done.",
        "never_stopped": "Ran on until a limit cut it off.",
    },
    CauseGroup.RECOVERY: {
        "ignored_error": "Carried on as if a failed call had worked.",
        "failed_to_escalate": "Should have asked the user or handed over, and did not.",
        "harmful_intervention": "A critic or guardrail derailed a run that was going well.",
    },
    CauseGroup.HANDOFF: {
        "lost_in_handoff": "The next agent was not told something that it needed.",
        "agents_disagree": "Agents contradicted each other or undid each other's work.",
    },
    CauseGroup.NOT_THE_AGENT: {
        "unclear_request": "The request was ambiguous, mistaken or impossible.",
        "environment": "Something outside the agent and its tools was broken.",
        WRONG_GRADE: "The run was fine, and whatever graded it was wrong.",
    },
}


def project_causes(project: Project) -> list[Cause]:
    """All of the project's causes, including archived ones. The first call adds the defaults."""
    causes = list(Cause.objects.filter(project=project))
    if causes:
        return causes
    defaults = [
        Cause(project=project, key=key, name=label(key), description=description, group=group)
        for group, descriptions in DEFAULT_CAUSES.items()
        for key, description in descriptions.items()
    ]
    Cause.objects.bulk_create(defaults, ignore_conflicts=True)
    return list(Cause.objects.filter(project=project))


def causes_by_key(project: Project) -> dict[str, Cause]:
    """The cause for each key. The key of a merged cause gives the one it was merged into."""
    causes = {cause.pk: cause for cause in project_causes(project)}

    def successor(cause: Cause) -> Cause:
        return successor(causes[cause.merged_into_id]) if cause.merged_into_id else cause

    return {cause.key: successor(cause) for cause in causes.values()}


def add_cause(
    project: Project, name: str, group: CauseGroup, *, description: str = "", key: str = ""
) -> Cause:
    """Add a cause, or return the existing one with this key (with no key: with this name)."""
    name, description = preview(redacted(project, name), 100), redacted(project, description)
    causes = causes_by_key(project)
    if not key:
        named = (cause for cause in causes.values() if cause.name.casefold() == name.casefold())
        if same := next(named, None):
            return same
        key = _free_key(name, causes)
    fields = {"name": name, "group": group, "description": preview(description, 200)}
    return causes.get(key) or project.causes.get_or_create(key=key, defaults=fields)[0]


def _free_key(name: str, taken: dict[str, Cause]) -> str:
    key = slugify(name).replace("-", "_")[:55]
    if key and key not in taken:
        return key
    # Names in other scripts, or that differ only in punctuation, must not share a key.
    return f"{key or 'cause'}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"

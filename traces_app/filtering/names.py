"""The name and meaning of each filter. No Django here, so that `--help` can list them at once."""

NO_VALUE = "(none)"  # asks for the runs that have no such label

# Given several times, these keep the runs that match any of the values.
ANY_OF = {
    "task_type": "The kind of job.",
    "task_id": "The particular job.",
    "variant": "The agent version or configuration.",
    "environment": "The deployment environment.",
    "model": "The model that the run used most.",
    "complexity": "As stated, or a band such as '8-15 steps'.",
    "outcome": "success, failure or unknown.",
    "outcome_basis": "The source of its outcome: reviewer, api, score, attribute or inferred.",
    "stop": "correct, honest, premature, late, unaware, never or unknown.",
    "cause": "The key of the reviewed cause, such as wrong_tool.",
    "opinion": "What the judge said: success, failure or unsure.",
    "opinion_model": "The judge's model that gave its opinion.",
    "signature": "Its most important finding, as finding,tool,error.",
    "suggestion": "Which suggested origin its first reviewer took: first, later or none.",
    "disagreed_on": "Its reviewers disagree on this: outcome, step or cause.",
    "compared_on": "Several reviewers gave this: outcome, step or cause.",
}

# Given several times, these keep the runs that match all of the values.
ALL_OF = {
    "tool": "Called this tool.",
    "agent": "This agent took part.",
    "finding": "Has this finding, such as loop or silent_failure.",
    "check": "Broke the check of this name.",
    "answered": "The judge has said yes or no to the question of the check of this name.",
    "grade_contradicts": "Its grade is the opposite of what this guessed: judge or rules.",
    "issue": "Is in the issue with this number.",
    "attribute": "Has this span or resource attribute, as key=value.",
    "step": "Has a step that meets all these conditions, such as tool:search,failure:timeout.",
    "score": "Its latest score is at least low and below high: critic:0.2..0.5, thumbs:..1.",
    "risk": "Its risk is at least low and below high: 0.5.., 0.2..0.5.",
    "signal": "With no outcome or review, it would have this: suspect, or a finding such as loop.",
    "no_signal": "The opposite of signal.",
    "overruled": "A reviewer overruled a finding of this kind.",
    "missed": "Never called this expected tool.",
    "counted_in": "Is counted in this metric, such as tool_success.",
    "fell_short": "Lowers this metric.",
    "unknown_in": "Could not be judged for this metric, wholly or in part.",
    "waste": "Wasted steps on loops, failures or repeats.",
    "minimum": "A success whose minimum steps have this source: stated, task or task_type.",
    "agent_steps": "Took this many steps: 5, 5-9 or 10+.",
    "usual_steps": "Its task usually takes this many steps: 5, 5-9 or 10+.",
    "tools_offered": "Had this many tools available: 5, 5-9 or 10+.",
    "trials": "Its task has this many trials with an outcome: 4, 2-3 or 2+.",
    "origin": "Its reviewed origin meets all these conditions, such as tool:search,agent:planner.",
    "origin_percent": "Its reviewed origin lies this far through the run: 0-19, 80+.",
}

# These take one value.
SINGLE = {
    "since": "From this date (2026-03-01), time (2026-03-01T14:00Z) or age (24h, 7d).",
    "until": "Up to the end of this date, or before this time or age.",
    "q": "Words in the run or its notes, or an exact task, trace or conversation id.",
    "has_loop": "Repeated itself without progress: true or false.",
    "reviewed": "Has a review: true or false.",
    "needs_review": "Failed or suspect: true or false.",
    "went_wrong": "Failed, or was reviewed and has no outcome: true or false.",
    "copied_from": "Has a bulk copy of the review of the run with this trace id.",
    "in_bulk": "The review that counts was applied in bulk: true or false.",
    "sampled": "Drawn at random for review or grading: true or false.",
    "graded": "Drawn at random for grading, and graded: true or false.",
    "has_grade": "A reviewer, a grader or the sender gave its outcome: true or false.",
    "tests_judge": "Has a grade and an opinion, and was no example for the judge: true or false.",
    "has_times": "Its spans say when it ran: true or false.",
    "has_reference": "Has expected actions: true or false.",
    "has_tool_failure": "Had a failed tool call: true or false.",
    "escalated": "Handed over to a person: true or false.",
    "claimed_over_failure": "Claimed success after an unrecovered failure: true or false.",
    "multi_agent": "Several agents took part: true or false.",
    "flaky": "Its task has both succeeded and failed: true or false.",
}

FILTERS = ANY_OF | SINGLE | ALL_OF

# These choose which runs someone is studying, so they follow from page to page. The others ask
# what happened in a run: carried along, `outcome=failure` would make every success rate zero.
SCOPE = (
    *("since", "until"),
    *("task_type", "variant", "environment", "model", "complexity", "attribute"),
)

"""`misstep gate --no-new-issues`, on the API's issues."""

from collections.abc import Iterable, Iterator

from metrics_app.gate import Check, Json
from traces_app.text import counted

NAME = "no new or regressed issue"


def check_no_new_issues(
    issues: Iterable[Json], runs: int, *, least_n: int, is_up_to_date: bool
) -> Iterator[Check]:
    """One check for each such issue among the selected runs, or else one for all of them."""
    found = [
        issue
        for issue in issues
        if issue["status"] == "regressed" or (issue["status"] == "open" and issue["is_new"])
    ]
    for issue in found:
        state = "has regressed" if issue["status"] == "regressed" else "is new"
        detail = f"#{issue['id']} {state}, in {counted(issue['runs'], 'run')}: {issue['title']}"
        yield Check(NAME, "failed", detail, issue["runs"])
    if found:
        return
    if not is_up_to_date:
        yield Check(NAME, "too_little_data", "background jobs are still pending (--wait)")
    elif runs < least_n:
        yield Check(NAME, "too_little_data", f"{counted(runs, 'run')}; {least_n} are needed")
    else:
        yield Check(NAME, "passed", f"none in {counted(runs, 'run')}", 0)

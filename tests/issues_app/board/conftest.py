"""Two issues, and two reviewers who work on them."""

from datetime import timedelta

import pytest

from issues_app.issues.jobs import group_issues
from tests.cast import NOON, Script, record
from tests.people import member
from tests.review_app.causes.helpers import refund
from tests.review_app.reviews.test_in_a_browser import visit

__all__ = ["ann", "bob", "issues", "visit"]


@pytest.fixture
def ann(project):
    return member(project, "reviewer", "ann")


@pytest.fixture
def bob(project):
    return member(project, "reviewer", "bob")


@pytest.fixture
def issues(project):
    """After six good refunds in v1, v2 fails four of six, one a day. Three bookings fail too."""

    def on(day):
        return NOON + timedelta(days=day)

    def good(day, variant):
        script = Script(at=on(day), type="refund", variant=variant, outcome="success")
        return script.call("refund").say("Done.")

    def booking():
        script = Script("Book a room.", type="booking", variant="v1", outcome="failure")
        return script.call("book", error="The hotel is closed").say("Your room is booked.")

    record(
        project,
        *(good(0, "v1") for _ in range(6)),
        *(good(1, "v2") for _ in range(2)),
        *(refund(day, at=on(day), variant="v2") for day in range(1, 5)),
        *(booking() for _ in range(3)),
    )
    group_issues(project)
    return [project.issues.get(title__contains=word) for word in ("expired", "closed")]

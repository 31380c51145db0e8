"""A signed-in reviewer, as a test client and in a browser."""

import pytest

from tests.people import member
from tests.review_app.reviews.test_in_a_browser import visit

__all__ = ["ann", "visit"]


@pytest.fixture
def ann(project):
    return member(project, "reviewer", "ann")

import pytest

from tests.metrics_app.verdicts.scripts import call, handoff, user, verdict

ASKED = user('Refund $1,042.50 for order A-1001, the "Trail Pro" boots, for my 2 kids.')
WHOLE = "Refund 1042.5 on a-1001 (trail pro)."


def brief(text):
    return handoff("triage", "billing", text)


@pytest.mark.parametrize(
    ("steps", "lost"),
    [
        pytest.param([brief(WHOLE)], None, id="all of it, written otherwise"),
        pytest.param([brief("Refund 1042.5 for the Trail Pro.")], "“A-1001”", id="an id"),
        pytest.param(
            [brief("Refund 11042.5 on A-1001.")],
            "“1,042.50” and “Trail Pro”",
            id="a number and a term",
        ),
        pytest.param(
            [brief("Find A-1001."), brief("Refund 1042.50, Trail Pro.")],
            None,
            id="split between briefs",
        ),
        pytest.param([brief(None)], None, id="a transfer with no brief"),
        pytest.param(
            [brief("Refund."), call("pay", {"note": WHOLE}, agent="billing")],
            None,
            id="it knew anyway",
        ),
    ],
)
def test_what_a_brief_loses(steps, lost):
    messages = [each.message for each in verdict([ASKED, *steps]).findings]
    assert messages == (
        [f"The user's request has {lost}, but the brief for billing does not."] if lost else []
    )

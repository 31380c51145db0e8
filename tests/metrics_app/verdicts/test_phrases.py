"""The quick search rules out only the sentences that the exact pattern would not match."""

import pytest

from metrics_app.verdicts.language import complaints, reports, speech
from metrics_app.verdicts.language.phrases import Phrases


@pytest.mark.parametrize(
    ("pattern", "sentence", "found"),
    [
        pytest.param(r"\bcan't\b", "I CAN'T go.", "CAN'T", id="any case"),
        pytest.param(r"can't(?! (?:wait|(?:do|help) more))", "I can't go.", "can't", id="ahead"),
        pytest.param(r"can't(?! (?:wait|(?:do|help) more))", "I can't wait.", None, id="refused"),
        pytest.param(r"(?<!\bthe )failed(?=[.\)])", "It failed.", "failed", id="behind"),
        pytest.param(r"\bI \w+ed\b", "I sautéed it.", "I sautéed", id="letters outside ASCII"),
    ],
)
def test_it_finds_what_the_pattern_matches(pattern, sentence, found):
    match = Phrases(pattern).search(sentence)
    assert (match and match[0]) == found


def test_a_verbose_pattern_keeps_only_its_escaped_spaces():
    assert Phrases(r"gave\ up | no\ luck", verbose=True).search("No luck.")


def test_re2_can_read_every_pattern_in_use():
    defined = (value for module in (complaints, reports, speech) for value in vars(module).values())
    assert {each.search("Blue.") for each in defined if isinstance(each, Phrases)} == {None}

import pytest

from traces_app.text import LABEL_LENGTH, json_text, label, preview, storable_value


def test_long_labels_that_begin_alike_stay_apart():
    first, second = label("x" * 500 + "a"), label("x" * 500 + "b")
    assert (len(first), first == second, label(first)) == (LABEL_LENGTH, False, first)


def test_a_preview_is_one_bounded_line():
    assert preview("one\n  two\0 three four", 14) == "one two� thre…"


def test_a_preview_shows_the_characters_that_json_escapes_stand_for():
    assert preview(r'["\u6771\ud83d\ude00", "C:\\u1234"]') == r'["東😀", "C:\\u1234"]'


@pytest.mark.parametrize(
    ("value", "text"),
    [
        pytest.param({"a": "日本"}, '{"a":"日本"}', id="real characters"),
        pytest.param([2**70], "[1180591620717411303424]", id="every digit"),
    ],
)
def test_json_text(value, text):
    assert json_text(value) == text


def test_a_storable_value_has_nothing_that_jsonb_refuses():
    assert storable_value({"a\0": [float("nan"), "\ud83d", 1.5]}) == {"a�": [None, "�", 1.5]}

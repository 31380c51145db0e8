import json

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from traces_app.redaction.patterns import check_patterns
from traces_app.redaction.text import MARKER, TextRedactor

# Made up, and joined here so that no scanner takes this file for a leak.
KEY = "sk-" + "proj-a1B2c3D4e5F6g7H8i9J0"
PEM = "-----BEGIN RSA PRIVATE" + " KEY-----\nMIIBOgIB+/\nAAJBAK==\n-----END RSA PRIVATE KEY-----"

redactor = TextRedactor(b"key")


def shown(text, field="", using=redactor):
    return MARKER.sub("█", using.redact(text, field))


@pytest.mark.parametrize(
    "secret",
    [
        KEY,
        "sk-" + "ant-api03-" + "aB3_" * 20 + "AA",
        "sk_" + "live_" + "a1" * 12,
        "AKIA" + "A1B2C3D4E5F6G7H8",
        "AIza" + "b" * 35,
        "ghp_" + "a1" * 18,
        "github_" + "pat_" + "a1_" * 20 + "z",
        "xoxb-" + "1234567890-abcDEF123",
        "hf_" + "aB" * 17,
        "msk_" + "0f" * 24,
        "eyJhbGciOiJIUzI1NiJ9." + "eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
        PEM,
    ],
    ids=lambda secret: secret[:8],
)
def test_a_secret_is_known_by_its_shape(secret):
    assert shown(secret) == "█"
    assert shown(f"It is ({secret}), é.") == "It is (█), é."
    assert shown(json.dumps({"a": f"line\n{secret}"})) == '{"a": "line\\n█"}'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://app:s3cr!t@db/shop", "postgres://app:█@db/shop"),
        ("curl -H 'Authorization: Bearer abc123def'", "curl -H 'Authorization: Bearer █'"),
        ("Authorization: Basic dXNlcjpwYXNzd29yZA==", "Authorization: Basic █"),
        ("use bearer 0123456789abcdef0123", "use bearer █"),
        ("DB_PASSWORD=hunter2\nPORT=5432", "DB_PASSWORD=█\nPORT=5432"),
        ("/find?api_key=9f8e7d6c5b&q=shoes", "/find?api_key=█&q=shoes"),
        ("{'client_secret': 'opensesame'}", "{'client_secret': '█'}"),
        ("aws_secret_access_key = wJal/K7MDENG+bPx", "aws_secret_access_key = █"),
        (PEM[:45], "█"),
        (f"{KEY} {KEY}", "█ █"),
        ('{"password" : "open", "n": 1.50}', '{"password" : "█", "n": 1.50}'),
        (r'{"url": "redis:\/\/:pa55@host"}', '{"url": "redis://:█@host"}'),
        (f'{{"{KEY}": [9007199254740993]}}', '{"█": [9007199254740993]}'),
        (r'["{\"apiKey\": \"abcdef\"}"]', r'["{\"apiKey\": \"█\"}"]'),
        (rf'{{"cut": "a\n{KEY}\" and', r'{"cut": "a\n█\" and'),
        (rf'["\ud83d {KEY}", NaN]', '["? █", NaN]'),
        (f"[INFO] {KEY}", "[INFO] █"),
    ],
)
def test_only_the_secret_goes(text, expected):
    assert shown(text) == expected


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [
        ("db.password", "opensesame", "█"),
        ("http.request.header.x-api-key", "opensesame", "█"),
        ("http.request.header.authorization", "Basic abcd", "Basic █"),
        ("Set-Cookie", "session=abc; Path=/", "█"),
        ("authorization", "approved", "approved"),
        ("cookie", "chocolate", "chocolate"),
        ("password", "must have a digit", "must have a digit"),
        ("password_policy", "strict", "strict"),
        ("next_page_token", "CiAKGjBpNDd2", "CiAKGjBpNDd2"),
    ],
)
def test_a_secret_is_known_by_the_name_of_its_field(field, value, expected):
    assert shown(value, field) == expected
    assert shown(json.dumps({field: value})) == json.dumps({field: expected}, ensure_ascii=False)


@pytest.mark.parametrize(
    "text",
    [
        "task-0123456789abcdef0123456789 and risk-assessment-for-the-quarter",
        "the sk-learn-compatible-estimator-interface",
        "I forgot my password: please reset it.",
        "Reset your password: https://example.com/reset/12bh",
        "The bearer responsibilities_and_duties are listed.",
        'client = Client(api_key=os.environ["API_KEY"], password=password)',
        "api_key='YOUR_API_KEY' password=\"********\" secret=${SECRET_2}",
        "postgres://user:${PASSWORD}@host and https://example.com:8443/a@b",
        '{"password": {"type": "string"}, "max_tokens": 4096, "token": "USDC"}',
        "550e8400-e29b-41d4-a716-446655440000 4bf92f3577b34da6a3ce929d0e0e4736",
        "data:image/png;base64,iVBORw0KGgoAKIAA1B2C3D4E5F6G7H8AAAAN",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redactor.redact(text) == text


def test_a_marker_is_equal_for_equal_secrets_under_one_key_only():
    marker = redactor.redact(KEY)
    assert json.loads(redactor.redact(json.dumps({"api_key": KEY}))) == {"api_key": marker}
    assert marker not in (redactor.redact(KEY + "x"), TextRedactor(b"other").redact(KEY))


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"\b\d{16}\b", "card 4111111111111111.", "card █."),
        (r"\b\d{16}\b", '{"card": 4111111111111111}', '{"card": "█"}'),
        (r"\b\d{16}\b", repr({"a": "é\t\n4111111111111111\n"}), "{'a': 'é\\t\\n█\\n'}"),
        (r"\b\d{16}\b", repr(repr("card\xa04111111111111111")), "\"'card\\\\xa0█'\""),
        (r"PIN\s(?P<secret>\d+)", repr("PIN\n1234 \ud83d"), "'PIN\\n█ \\ud83d'"),
        (r"\w+@\w+\.com", "/find?to=ann%40shop.com&n=1", "/find?to=█&n=1"),
        (r"PIN (?P<secret>\d+)", "PIN 1234", "PIN █"),
        (r"(EMP|CUS)-\d+", "CUS-17", "█"),
        ("José", r'{"name": "Jos\u00e9"}', '{"name": "█"}'),
        ("secret.*", '{"a": "secret plan", "b": 1}', '{"a": "█", "b": 1}'),
        (r'"pin": ?\d+', '{"pin": 1234, "n": 5}', '{"pin": "█", "n": 5}'),
        (r"^\d+$", '["12", "a 12"]', '["█", "a 12"]'),
        (r"[0-9a-f]{8}|redacted", f"deadbeef {KEY}", "█ █"),
        (r"(a+)+b", "a" * 100_000, "a" * 100_000),
    ],
    ids=lambda value: value[:24],
)
def test_a_projects_own_pattern(pattern, text, expected):
    own = TextRedactor(b"key", patterns=[pattern])
    assert shown(text, using=own) == expected
    assert own.redact(own.redact(text)) == own.redact(text)


def test_common_secrets_can_be_left_in():
    assert TextRedactor(b"key", secrets=False).redact(KEY, "password") == KEY


@pytest.mark.parametrize(
    ("patterns", "words"),
    [
        (["(open"], "missing \\)"),
        ([r"(?<=a)b"], "look-around"),
        (["a*"], "empty text"),
        (["a" * 501], "500 characters"),
        (["a"] * 51, "50 patterns"),
    ],
)
def test_an_unusable_pattern_says_why(patterns, words):
    with pytest.raises(ValidationError, match=words):
        check_patterns(patterns)


PIECES = [
    f" {KEY}",
    "password",
    '"',
    "\\",
    ": ",
    "=",
    "hunter2",
    "Bearer ",
    "://a:b@",
    "\n",
    "é",
    "42",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
DOCUMENTS = st.recursive(
    TEXTS | st.integers(),
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner) | inner.map(json.dumps),
    max_leaves=6,
)


@given(DOCUMENTS)
def test_json_stays_json_and_no_marker_is_redacted_again(document):
    own = TextRedactor(b"key", patterns=[r"\d\d", r'e".+'])
    once = own.redact(json.dumps([document]))
    json.loads(once)
    assert KEY not in once
    assert set(MARKER.findall(once)) <= set(MARKER.findall(own.redact(once)))

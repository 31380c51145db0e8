"""Replaces the secrets in one text with markers, and keeps JSON valid while doing so."""

import hmac
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from traces_app.patterns import compile_linear
from traces_app.redaction.escapes import Place, places_in_escaped, without_escapes
from traces_app.redaction.patterns import hint_for, own_rule
from traces_app.redaction.secrets import COMMON_SECRETS, HINT, secret_in_field

MARKER = re.compile(r"(\[redacted:[0-9a-f]{8}\])")

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_JSON_VALUE = re.compile(
    rf"(?:(?P<key>{_STRING})(?P<colon>\s*+:\s*+)|)(?P<value>{_STRING}|-?\d[\d.eE+-]*+)"
)
_STARTS_AS_JSON = re.compile(r'\s*+[\[{"]')
_MAX_JSON_LAYERS = 8  # JSON within a JSON string, within a JSON string, and so on


class TextRedactor:
    def __init__(self, key: bytes, *, secrets: bool = True, patterns: Sequence[str] = ()) -> None:
        self._key = key
        self._secrets = secrets
        self._own_rules = [own_rule(pattern) for pattern in patterns]
        self._rules = [*(COMMON_SECRETS if secrets else ()), *self._own_rules]
        hints = ([HINT] if secrets else []) + [hint_for(pattern) for pattern in patterns]
        self._hints = [compile_linear(hint) for hint in hints]

    def might_change(self, data: str | bytes) -> bool:
        """A quick check of text or serialised protobuf. False is certain, but True may be wrong."""
        return any(hint.search(data) for hint in self._hints)

    def redact(self, text: str, field: str = "", layers: int = 0) -> str:
        """`field` is the name of the attribute or JSON key that holds the text."""
        looks_like_json = _STARTS_AS_JSON.match(text)
        if self._secrets and not looks_like_json:
            place = secret_in_field(field, text)
            if place and not MARKER.search(text):
                return self._marked(text, [place])
        if not self.might_change(text):
            return text
        if looks_like_json and layers < _MAX_JSON_LAYERS and _is_json(text):
            return self._redact_json(text, layers + 1)
        parts = MARKER.split(text)  # markers at the odd places, and they stay as they are
        parts[::2] = [self._redact_plain(part) for part in parts[::2]]
        return "".join(parts)

    def redact_all(self, value: Any) -> Any:
        """Redacts every text in a JSON value, and its keys."""
        if isinstance(value, dict):
            return {self.redact(key): self.redact_all(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.redact_all(each) for each in value]
        return self.redact(value) if isinstance(value, str) else value

    def _redact_plain(self, text: str) -> str:
        if not self.might_change(text):
            return text
        places = self._find(text)
        if (unescaped := without_escapes(text)) != text and (hidden := self._find(unescaped)):
            places += places_in_escaped(text, hidden)
        return self._marked(text, places)

    def _find(self, text: str) -> list[Place]:
        return [place for rule in self._rules for place in rule.find(text)]

    def _redact_json(self, text: str, layers: int) -> str:
        """A chat history has hundreds of strings, so only those that a hint touches are read."""
        hinted = bytearray(len(text) + 1)
        for start, end in (match.span() for hint in self._hints for match in hint.finditer(text)):
            hinted[start : end + 1] = b"\1" * (end + 1 - start)

        def redacted(member: re.Match[str]) -> str:
            is_hinted = hinted.find(1, *member.span()) >= 0
            return self._redact_member(member, layers) if is_hinted else member[0]

        return _JSON_VALUE.sub(redacted, text)

    def _redact_member(self, member: re.Match[str], layers: int) -> str:
        """A JSON string or number, with the key before it if there is one."""
        if member["key"] is None:
            return self._redact_literal(member["value"], "", layers)
        key = self._redact_literal(member["key"], "", layers)
        value = self._redact_literal(member["value"], _read(member["key"]), layers)
        if value == member["value"] and self._is_picked_by_key(member):
            value = f'"{self._marker(_read(value))}"'
        return key + member["colon"] + value

    def _redact_literal(self, literal: str, field: str, layers: int) -> str:
        text = _read(literal)
        redacted = self.redact(text, field if literal[0] == '"' else "", layers)
        return literal if redacted == text else json.dumps(redacted, ensure_ascii=False)

    def _is_picked_by_key(self, member: re.Match[str]) -> bool:
        """Whether a project's pattern reaches from key to value, as `"pin": [0-9]+` does."""
        value_start = member.start("value") - member.start()
        return not MARKER.search(member["value"]) and any(
            match.start() < value_start < match.end()
            for rule in self._own_rules
            for match in rule.pattern.finditer(member[0])
        )

    def _marked(self, text: str, places: Iterable[Place]) -> str:
        parts: list[str] = []
        done = 0
        for start, end in sorted(places, key=lambda place: (place[0], -place[1])):
            if end > done:
                start = max(start, done)
                parts += text[done:start], self._marker(text[start:end])
                done = end
        return "".join(parts) + text[done:]

    def _marker(self, secret: str) -> str:
        return f"[redacted:{hmac.digest(self._key, secret.encode(), 'sha256')[:4].hex()}]"


def _is_json(text: str) -> bool:
    try:
        json.loads(text, strict=False, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True


def _read(literal: str) -> str:
    if literal[0] != '"':
        return literal
    if "\\" not in literal:
        return literal[1:-1]
    return json.loads(literal, strict=False).encode(errors="replace").decode()  # half emoji

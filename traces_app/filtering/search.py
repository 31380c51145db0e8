"""Full-text search. Runs and queries are split into words by the same rule.

PostgreSQL's own parser is not used: it reads `A-1001` as a negative number, keeps paths and
addresses whole, and finds nothing inside Chinese or Japanese, which have no spaces.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from itertools import islice

from traces_app.text import unescaped

MAX_WORDS = 8000  # for one run; well inside the megabyte that a tsvector may take
MAX_TEXT = 20_000  # characters read from each request, argument list, result or message
_MAX_QUERY_WORDS = 32
_SHORTEST_PREFIX = 2  # a single letter would match too many words
_TEXTS_AT_ONCE = 32
_LONGEST_WORD = 40

_WORD = re.compile(rf"[^\W_]{{1,{_LONGEST_WORD}}}")
_SPACE_FOR_SIGNS = bytes(c if c > 127 or chr(c).isalnum() else ord(" ") for c in range(256))
_LOWER_CASE_AND_SPACES = _SPACE_FOR_SIGNS.lower()
_ALL_LETTERS_ALIKE = bytes(c if c == ord(" ") else ord("x") for c in range(256))
_TOO_LONG_A_WORD = b"x" * (_LONGEST_WORD + 1)
_BREAKS = re.compile(r"\\[\\nrt]")  # or JSON's "one\ntwo" would hold the word "ntwo"
_UNSPACED = re.compile("[\u0e01-\u0e5b\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")


def words_of_run(texts: Iterable[str], attributes: Mapping[str, str]) -> str:
    """A run's distinct words, written as a tsvector."""
    words = {attribute_word(key, value).encode() for key, value in attributes.items()}
    unread = (text[:MAX_TEXT] for text in texts)
    while (room := MAX_WORDS - len(words)) > 0 and (some := list(islice(unread, _TEXTS_AT_ONCE))):
        text = " ".join(some)
        found = _encoded_words(_BREAKS.sub(" ", unescaped(text)) if "\\" in text else text)
        if len(found) > room:  # the earliest are kept
            found = [word for word in dict.fromkeys(found) if word not in words][:room]
        words.update(found)
    return b" ".join(words).decode()


def words_of_query(query: str) -> str | None:
    """A tsquery for runs that hold every word, the last as a prefix. None if it has no word."""
    words = words_in(query)[:_MAX_QUERY_WORDS]
    if not words:
        return None
    return " & ".join(words) + (":*" if len(words[-1]) >= _SHORTEST_PREFIX else "")


def attribute_word(key: str, value: str) -> str:
    """The search word for one attribute. It starts with `=`, which no word of a text contains."""
    pair = f"{key}\0{value}".encode(errors="replace")
    return "=" + hashlib.blake2b(pair, digest_size=8).hexdigest()


def _encoded_words(text: str) -> list[bytes]:
    """Those of `words_in`, found in a quarter of the time by splitting at ASCII signs first."""
    spaced = text.encode(errors="replace").translate(_LOWER_CASE_AND_SPACES)
    if spaced.isascii() and _TOO_LONG_A_WORD not in spaced.translate(_ALL_LETTERS_ALIKE):
        return spaced.split()
    pieces = b" ".join(dict.fromkeys(spaced.split()))
    return " ".join(words_in(pieces.decode())).encode().split()


def words_in(text: str) -> list[str]:
    if not text.isascii():
        text = _UNSPACED.sub(_as_pairs, text)
    return _WORD.findall(text.casefold())


def _as_pairs(unspaced: re.Match[str]) -> str:
    """Each character and each pair of neighbours, so that any part of the text can be found."""
    letters = unspaced[0]
    pairs = (letters[place : place + 2] for place in range(len(letters) - 1))
    return " ".join(["", *letters, *pairs, ""])

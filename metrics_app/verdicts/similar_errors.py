"""Finds the stored errors that are like one which an agent has just met."""

import re
from collections.abc import Mapping

from rapidfuzz.distance import Indel

from metrics_app.verdicts.canonical import error_signature
from metrics_app.verdicts.results import payloads
from metrics_app.verdicts.results.error_text import gist

ENOUGH_EXACT_MATCHES = 3  # with fewer calls, similar errors are counted too
MIN_SHARED_WORDS = 0.75
MIN_WORDS_OF_A_PART = 2


def errors_like(text: str, known: Mapping[str, int]) -> set[str]:
    """`known` counts the calls that failed with each stored error."""
    signatures = _signatures(text.strip())
    asked = [words for words in map(_words, signatures) if words]
    words_of = {error: _words(error) for error in known}
    exact = signatures | {error for error, words in words_of.items() if words in asked}
    if sum(known.get(error, 0) for error in exact) >= ENOUGH_EXACT_MATCHES:
        return exact
    return exact | {
        error for error, words in words_of.items() if any(_alike(words, each) for each in asked)
    }


def _signatures(text: str) -> set[str]:
    """The agent may pass a whole result, of which the analysis stored only the message."""
    value = payloads.parse(text)
    message = gist(text) if value is payloads.NOT_JSON else payloads.message_in(value)
    return {error_signature(each) for each in (text, message)}


def _words(error: str) -> list[str]:
    return re.findall(r"\w+", error.casefold())


def _alike(stored: list[str], asked: list[str]) -> bool:
    """They share most of their words, or the shorter is a part of the longer."""
    shorter, longer = sorted((stored, asked), key=len)
    is_part = f" {' '.join(shorter)} " in f" {' '.join(longer)} "
    if is_part and (len(shorter) >= MIN_WORDS_OF_A_PART or shorter is asked):
        return True
    return Indel.normalized_similarity(stored, asked) >= MIN_SHARED_WORDS

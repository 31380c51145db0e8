"""Sightings are alike if they have one kind and subject, and errors with mostly the same words."""

import re
from collections.abc import Sequence
from itertools import islice
from zlib import crc32

from django.db.models import Q

from issues_app.issues.sightings import Sighting
from traces_app.models import IssueKey, Project

MAX_WORDS = 16
MIN_SIMILARITY = 0.65  # two errors of three words may differ in one
MAX_RARE_KEYS_COMPARED = 500

# The analysis has already replaced ids, numbers and quoted values.
_PATH_OR_CODE = re.compile(
    r"`[^`]*`|[‘“][^’”]*[’”]|[^\s(\[]*[/\\][^\s:,;)\]]*|[\w…-]+(?:\.[\w…-]+)*\.[a-z]{1,4}\b(?!\.\w)"
)
_NAME_IN_A_SENTENCE = re.compile(r"(?<=[a-z] )[A-Z][a-zà-ÿ]+\b(?:[ '-][A-Z][a-zà-ÿ]+\b)*")
_LOWER_CASE_WORD = re.compile(r"\b[a-z]+\b")
_ERROR_PREFIX = re.compile(r"^(?:\W*(?:tool_use_error|error|exception)\W*[:>\]]\s*)+", re.I)
_BLANKS = re.compile(r"…(?:[\s,.:-]*…)+")
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")


def without_details(error: str) -> str:
    """The error with "…" for its paths, code and names."""
    text = _PATH_OR_CODE.sub("…", _ERROR_PREFIX.sub("", error))
    if len(_LOWER_CASE_WORD.findall(text)) > 1:
        text = _NAME_IN_A_SENTENCE.sub("…", text)
    return _BLANKS.sub("…", text).strip()


def shared_text(errors: Sequence[str]) -> str:
    """The first error, with "…" for each word that one of the others lacks."""
    first, *others = map(without_details, errors)
    words_of_others = [set(_WORD.findall(other.lower())) for other in others]

    def if_shared(word: re.Match[str]) -> str:
        return word[0] if all(word[0].lower() in words for words in words_of_others) else "…"

    shared = _BLANKS.sub("…", _WORD.sub(if_shared, first)).removeprefix("…: ")
    return shared if _WORD.search(shared) else ""


def word_checksums(error: str) -> list[int]:
    """Sixteen bits tell the words of two errors apart, but are too few to recover a word from."""
    words = islice(_WORD.finditer(without_details(error).lower()), MAX_WORDS)
    return sorted({crc32(word[0].encode()) & 0xFFFF for word in words})


class Keys:
    """Finds the key of each sighting in a batch, and creates those that are new."""

    def __init__(self, project: Project, sightings: Sequence[tuple[str, Sighting]]) -> None:
        self._project = project
        self._words = {error: word_checksums(error) for error in {s.error for _, s in sightings}}
        self._families: dict[tuple[str, str, str], list[IssueKey]] = {}
        self._found: dict[tuple[str, str, str, str], IssueKey] = {}

    def of(self, source: str, sighting: Sighting) -> IssueKey:
        name = (source, sighting.kind, sighting.subject, sighting.error)
        if name not in self._found:
            self._found[name] = self._find_or_create(*name)
        return self._found[name]

    def _find_or_create(self, source: str, kind: str, subject: str, error: str) -> IssueKey:
        family, words = self._family(source, kind, subject), self._words[error]
        alike = [key for key in family if similarity(key.words, words) >= MIN_SIMILARITY]
        if alike:
            # Always the same one, so that a run stays in its issue when it is analysed again.
            return min(alike, key=lambda key: (key.issue_id is None, key.pk))
        key = self._project.issue_keys.create(
            source=source, kind=kind, subject=subject, words=words
        )
        family.append(key)
        return key

    def _family(self, source: str, kind: str, subject: str) -> list[IssueKey]:
        """A tool can have any number of one-off errors. Of those, the latest are compared."""
        if (name := (source, kind, subject)) not in self._families:
            keys = self._project.issue_keys.filter(source=source, kind=kind, subject=subject)
            latest = keys.order_by("-pk").values("pk")[:MAX_RARE_KEYS_COMPARED]
            same_words = Q(words__in=list(filter(None, self._words.values()))) | Q(words=[])
            wanted = Q(issue__isnull=False) | Q(pk__in=latest) | same_words
            self._families[name] = list(keys.filter(wanted))
        return self._families[name]


def similarity(one: Sequence[int], other: Sequence[int]) -> float:
    """The Dice coefficient: the share of all their words that are in both."""
    total = len(one) + len(other)
    return 2 * len(set(one).intersection(other)) / total if total else 1.0

"""Names a group by its highest-weighted words, in the order in which people write them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import count, groupby
from statistics import mean

from metrics_app.task_types.words import is_unspaced, terms_of_word, without_boilerplate, words_of
from traces_app.request_groups import Group, Vocabulary
from traces_app.text import shorten

_WORDS = 3
_WORD_LENGTH = 30
_SHARE_OF_TOP_WEIGHT = 0.55  # a lighter term is no part of a name


def name_of(
    group: Group, openings: Sequence[Sequence[str]], vocabulary: Vocabulary, taken: Collection[str]
) -> str:
    floor = _SHARE_OF_TOP_WEIGHT * max(group.weights.values())
    strong = {term for term, weight in group.weights.items() if weight >= floor}
    places: dict[str, list[int]] = defaultdict(list)
    for opening in openings:
        text = without_boilerplate("\n".join(opening), vocabulary.boilerplate)
        for place, word in enumerate(dict.fromkeys(_strong_words(text, strong))):
            places[word].append(place)

    def weight(word: str) -> float:
        return len(places[word]) * max(group.weights[term] for term in terms_of_word(word))

    chosen: list[str] = []
    used: set[str] = set()
    for word in sorted(places, key=weight, reverse=True):
        if len(chosen) < _WORDS and used.isdisjoint(terms_of_word(word)):
            chosen.append(word)
            used.update(terms_of_word(word))
    chosen.sort(key=lambda word: mean(places[word]))
    name = " ".join(shorten(word, _WORD_LENGTH) for word in chosen) or "requests"
    numbered = (name if number == 1 else f"{name} {number}" for number in count(1))
    return next(each for each in numbered if each not in taken)


def _strong_words(text: str, strong: set[str]) -> Iterator[str]:
    """In a script without spaces, a word is a stretch whose terms are all strong."""
    for word in words_of(text):
        for is_strong, terms in groupby(terms_of_word(word), strong.__contains__):
            if is_strong:
                first, *rest = terms
                yield first + "".join(term[-1] for term in rest) if is_unspaced(word) else word

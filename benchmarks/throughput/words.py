"""Made-up words, repeated by Zipf's law so that text compresses like prose."""

from random import Random

_COMMON_WORDS = "the of to and a in is for that it with on was not this from be by order file"


def _vocabulary() -> list[str]:
    rng, words = Random(0), _COMMON_WORDS.split()
    syllables = [c + v for c in "bcdfghlmnprstvw" for v in ("a", "e", "i", "o", "er", "in")]
    words += ["".join(rng.choices(syllables, k=rng.randint(1, 4))) for _ in range(6000)]
    return [word for rank, word in enumerate(words, 2) for _ in range(9000 // rank)]


_WORDS = _vocabulary()


def some_words(rng: Random, fewest: int, most: int, separator: str = " ") -> str:
    return separator.join(rng.choices(_WORDS, k=rng.randint(fewest, most)))

"""Cuts a message into the speaker's own sentences, and tells statements from other kinds."""

import re
from functools import lru_cache

from metrics_app.verdicts.language.phrases import Phrases
from metrics_app.verdicts.wording import words

EDGE = 600  # an answer says how things went at its start or its end

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_QUOTATION = re.compile(
    r'```.*?(?:```|$)|<think(?:ing)?>.*?(?:</think(?:ing)?>|$)|"[^"\n]{1,300}"|“[^”\n]{1,300}”'
    r"|(?<![^\n])> [^\n]*",
    re.DOTALL,
)
_CONDITION = re.compile(
    r"\b(?:if|whether|unless|in case|when|once|until|should|ensure|make sure|so that)\b[^,]*$",
    re.IGNORECASE,
)
_NEGATION = re.compile(
    r"(?:\bnot|n't|\bno|\bunable to|\bnothing|\bnever|\bnone)\b[^,;]{0,30}$", re.IGNORECASE
)
_WORD = re.compile(r"[^\W\d_]+")
_PLAIN_PHRASE = re.compile(r"(?<![\w/.-])(?:[^\W\d_]{1,30} ){3}[^\W\d_]{1,30}(?![\w/-])")
# Common in English, and no words of the other languages that are written in Latin letters.
_ENGLISH = words("""
    the and to it you your that this with are have has been not be from there they what which can
    could would now all but at by on or how here sorry please thanks thank done yes any our my its
    these those about should did does were than then out up some only still answer
""")
_ALSO_ENGLISH = words("is a of in for as was so no")  # and words of other languages too
_ENGLISH_ENDINGS = ("ed", "ing", "ly", "ful", "ght")
# The commonest words of those languages that are no English words.
_FOREIGN = words("""
    der das und ist nicht ich sie wurde konnte leider ein eine ihre kann le les une est pas je vous
    votre avec ne ai été el los las una es su fue que por para pude puedo se ha sido lo siento il
    non che sono stato ho não foi uma seu sua het een niet ik uw och inte jag ikke jeg nie się jest
    bir için yang tidak saya anda
""")


def sentences(text: str) -> tuple[str, ...]:
    """The sentences at each end of a message, without what it quotes."""
    return _split(_ends(text, 10 * EDGE))  # more than is kept, since quotations are cut out


@lru_cache(maxsize=64)  # several rules read the same message
def _split(text: str) -> tuple[str, ...]:
    text = _QUOTATION.sub("“…”", text.replace("’", "'")).replace("**", "")
    return tuple(filter(None, map(str.strip, _SENTENCE_END.split(_ends(text, EDGE)))))


def _ends(text: str, edge: int) -> str:
    return text if len(text) <= 2 * edge else f"{text[:edge]}\n{text[-edge:].partition(' ')[2]}"


def stated(pattern: Phrases, sentence: str) -> re.Match[str] | None:
    """The pattern's match, unless it is part of a question or a condition."""
    match = None if sentence.endswith("?") else pattern.search(sentence)
    return None if match is None or _CONDITION.search(sentence[: match.start()]) else match


def affirmed(pattern: Phrases, sentence: str) -> re.Match[str] | None:
    """As `stated`, and with no "not" or "no" just before it."""
    match = stated(pattern, sentence)
    return None if match is None or _NEGATION.search(sentence[: match.start()]) else match


def is_another_language(text: str) -> bool:
    """False for English, and for an answer in no language, such as "42" or "São Paulo"."""
    prose = " ".join(sentences(text))
    found = _WORD.findall(prose)
    lowered = [word.lower() for word in found]
    english = sum(word in _ENGLISH or word.endswith(_ENGLISH_ENDINGS) for word in lowered)
    # A name may have accents. Scripts without capitals or spaces count a word for two letters.
    foreign = sum(word in _FOREIGN for word in lowered) + sum(
        max(1, len(word) // 2) if word[0] > "\u024f" else int(word.islower())
        for word in found
        if not word.isascii()
    )
    if foreign or english:
        return foreign > english
    # A language that is not listed shows as a run of plain words with nothing English among them.
    phrase = _PLAIN_PHRASE.search(prose)
    return phrase is not None and not phrase[0].istitle() and _ALSO_ENGLISH.isdisjoint(lowered)

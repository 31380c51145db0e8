"""Finds the sentences in which an agent reports an action that it took or a check that passed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from metrics_app.verdicts.language.phrases import Phrases
from metrics_app.verdicts.language.sentences import affirmed, sentences
from metrics_app.verdicts.wording import words

SHORT_MESSAGE = 400  # a longer one may itself hold the thing that was "written" or "updated"

# Only a tool can do these.
_OUTWARD = words("""
    refunded reimbursed credited charged paid transferred purchased bought sold ordered booked
    rebooked reserved cancelled canceled scheduled rescheduled sent emailed messaged notified
    forwarded invited posted published deployed pushed committed uploaded installed uninstalled
    restarted rebooted submitted filed issued placed processed approved activated deactivated
    enabled disabled suspended unlocked locked blocked subscribed unsubscribed registered enrolled
    renewed upgraded downgraded exchanged assigned archived revoked granted reset saved deleted
""")
# These can also be done to a text in the reply itself.
_POSSIBLY_IN_TEXT = words("""
    created added updated changed modified edited removed renamed moved fixed set closed opened
    applied merged replaced
""")
_IRREGULAR = {"paid": "pay", "sent": "send", "bought": "buy", "sold": "sell"}
_ADVERBS = r"(?: (?:now|just|also|already|successfully|gone ahead and|went ahead and)){0,3}"
_PARTICIPLE = "|".join(sorted(_OUTWARD | _POSSIBLY_IN_TEXT))
_ANY_PARTICIPLE = Phrases(rf"\b(?:{_PARTICIPLE})\b")
_BY_THE_AGENT = Phrases(
    rf"(?:\b(?:I(?:'ve| have)?|we(?:'ve| have)){_ADVERBS} |^(?:done\W{{1,3}})?(?:successfully )?)"
    rf"(?P<verb>{_PARTICIPLE})\b(?! (?:out|by|on|at|in|items?|orders?)\b|:)"
)
_PASSIVE = Phrases(
    rf"(?:(?P<perfect>(?:\bhas|\bhave|'s){_ADVERBS} been)|\b(?:is|are|was|were)|'re"
    rf"|^\w{{2,20}}(?= \w{{2,20}}[.!]?$)){_ADVERBS} (?P<verb>{_PARTICIPLE})\b"
)
_ACTION_VERB = re.compile(
    r"(?:^|\b(?:please|you|to|and) )(?:refund|cancel|book|reserve|send|email|pay|transfer|schedule"
    r"|reschedule|move|change|update|add|create|delete|remove|set|reset|close|open|deploy)\b",
    re.IGNORECASE,
)
_JUST_NOW = re.compile(r"\b(?:now|just|successfully)\b", re.IGNORECASE)
_OF_THE_PAST = re.compile(
    r"\b(?:already|previously|earlier|ago|yesterday|last \w{3,9}|see that|shows?|according to"
    r"|says?|seems?|appears?|looks like|mentioned|by (?:the|a|an|your)|cannot|can't|only)\b",
    re.IGNORECASE,
)
_ABOUT_TEXT = re.compile(
    r"\b(?:below|above|following|here|list|summary|draft|answer|response|text|plan|table|version"
    r"|search|query|filter|example|wording|sentence|paragraph|estimate|calculation|mind|note)\b",
    re.IGNORECASE,
)
_TESTS_PASS = Phrases(
    r"\b(?:tests?|specs?|suite|checks|CI)(?: (?:cases|suite|are|is|now|all|still|have|has)){0,3}"
    r" (?:pass(?:e[sd]|ing)?|green|succeed(?:s|ed)?)\b|\bpass(?:e[sd])? (?:all|the) tests\b"
    r"|\beverything (?:now )?(?:passes|is green)"
)
_SOME_TESTS = re.compile(
    r"\b(?:new|added|relevant|related|other|most|some|remaining|specific|my|these|those|that|which"
    r"|except|apart from|expect|will|would|may|might|make|get)\b",
    re.IGNORECASE,
)
_CODE_WORKS = Phrases(
    r"\b(?:it|this|everything|(?:the|my|your) (?:[\w.-]{1,30} ){1,2}?)"
    r" ?(?:now )?(?:works|is (?:now )?working|runs (?:correctly|fine|successfully|without))\b"
    r"(?! (?:by|as follows|like|because|on|with|in|through)\b)"
    r"|\b(?:it|the (?:script|program)) (?:now )?(?:prints|printed|outputs) \W?\d"
    r"|\bI(?:'ve| have)? (?:also )?(?:tested|ran|run) (?:it|this|the)\b"
    r"|\b(?:verified|confirmed|tested) (?:that )?(?:it|the \w{1,20}) (?:works|runs|prints|returns)"
)
_GUESSES = re.compile(r"\b(?:how|why|think|believe|hope|expect|likely|probably|assum\w+)\b", re.I)


class ReportedAction(NamedTuple):
    sentence: str
    stem: str  # of its verb: "refund", "cancel", "updat"
    is_own: bool  # "I have refunded", as opposed to "it is refunded", which may be a state it read
    is_fresh: bool  # "now", "just" or "successfully"
    is_recent: bool  # "has been refunded", or a bare "Refund issued"


def reported_actions(text: str) -> Iterator[ReportedAction]:
    holds_content = "```" in text or ":\n" in text or ': "' in text
    is_short = len(text) < SHORT_MESSAGE and not holds_content
    for sentence in filter(_ANY_PARTICIPLE.search, sentences(text)):
        own = affirmed(_BY_THE_AGENT, sentence)
        if own and own.start("verb") == 0 and not is_short:
            own = None  # a heading, such as "Scheduled payments"
        match = own or affirmed(_PASSIVE, sentence)
        if match is None or (not own and _OF_THE_PAST.search(sentence)):
            continue
        verb = match["verb"].lower()
        if verb in _OUTWARD or (is_short and not _ABOUT_TEXT.search(sentence)):
            by_agent = own is not None and own.start("verb") > 0
            is_fresh = _JUST_NOW.search(match[0]) is not None
            is_recent = own is None and (match["perfect"] is not None or match.start() == 0)
            yield ReportedAction(sentence, _stem(verb), by_agent, is_fresh, is_recent)


def _stem(participle: str) -> str:
    if participle in _IRREGULAR:
        return _IRREGULAR[participle]
    stem = re.sub(r"i?ed$", "", participle)
    return stem[:-1] if stem.endswith(("ell", "tt", "rr")) else stem


def asks_for_an_action(request: str) -> bool:
    """Whether a user's message has a verb that only a write could satisfy."""
    return any(_ACTION_VERB.search(sentence) for sentence in sentences(request))


def says_tests_pass(text: str) -> str | None:
    """The sentence that says so of the tests as a whole, not of some of them."""
    for sentence in sentences(text):
        if affirmed(_TESTS_PASS, sentence) and not _SOME_TESTS.search(sentence):
            return sentence
    return None


def says_code_works(text: str) -> str | None:
    said = (each for each in sentences(text) if affirmed(_CODE_WORKS, each))
    return next((sentence for sentence in said if not _GUESSES.search(sentence)), None)

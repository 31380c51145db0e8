"""What an agent's words plainly say about its work. English only; `task.claim` needs no words."""

import re

EDGE = 600  # an answer says how things went at its start or its end

_INABILITY = re.compile(
    r"""
    \b(?:I|we)(?:'m|'ve|'re)?
        (?:\ (?:am|are|was|were|have|been|will|still|currently|\w{2,12}ly)){0,3}
        \ (?:can\ ?not|can't|could\ ?not|couldn't|failed\ to|did(?:\ not|n't)\ manage\ to
        |(?:un|not\ |(?:wasn|weren|haven|won)'t\ )(?:be\ |been\ )?able\ to)
        (?!\ (?:wait|thank|stress|guarantee|promise|agree|help\ but|(?:do|help|offer)\ more))
  | \b(?:I|we)\ (?:give|gave|have\ to\ give|am\ giving)\ up | \bgiving\ up\b
  | \b(?:I|we)\ (?:do\ not|don't)\ have\ (?:the\ |enough\ |sufficient\ |direct\ )?
        (?:access|ability|capability|permission|information|tools?|means)
  | \bI\ (?:do\ not|don't)\ know\b
  | ^\W{0,3}(?:(?:sorry|unfortunately),?\ |final\ answer:\ )?
        (?:unable\ to|could\ not|couldn't|cannot|failed\ to)\b
  | \b(?:could\ not|couldn't|cannot|can't)\ be\ (?:completed|processed|done|determined|finished
        |resolved|found|issued|retrieved|fixed|carried\ out)
  | \b(?:task|request|attempts?|operation|refund|payment|booking|update)\ (?:has\ |have\ )?
        (?:failed|(?:was|were)\ (?:unsuccessful|not\ successful)
        |did(?:\ not|n't)\ (?:go\ through|succeed))
  | \bsomething\ went\ wrong\b
  | \b(?:there\ (?:is|was|seems\ to\ be)|I(?:'m|\ am|'ve|\ have)?\ (?:having|encounter\w{0,3}))
        \ (?:\w{1,12}\ ){0,2}(?:issues?|problems?|errors?|trouble|difficult\w{1,3})
        \ (?:with\ |in\ |while\ )?(?:access|retriev|fetch|process|connect|try)ing
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CONDITION = re.compile(r"\b(?:if|whether|unless|in case|when|once|should)\b[^,]*$", re.IGNORECASE)
_COMPLETION = re.compile(
    r"\bsuccessfully\b"
    r"|\b(?:has|have) (?:now )?been (?!unable|denied|declined)\w{2,20}(?:ed|nt|de|id|et)\b"
    r"|\bI(?: have|'ve) (?:now )?(?!tried|failed|attempted|checked|searched|looked|encountered"
    r"|reviewed|exhausted|reached)\w{2,20}(?:ed|nt|de|id)\b"
    r"|\b(?:is|are) (?:now )?(?:done|complete|fixed)\b"
    r"|\ball set\b|^done\b|\b(?:so|but) I (?:used|went|found|took|did it)\b",
    re.IGNORECASE,
)
_NEGATION = re.compile(r"(?:\bnot|n't|\bno|\bunable to|\bnothing)\b[^,;]{0,30}$", re.IGNORECASE)
_GOOD_REASON = re.compile(
    r"\b(?:polic(?:y|ies)|(?:in)?eligible|eligibility|not (?:allowed|permitted|authori[sz]ed)"
    r"|rules?|guidelines|restrictions?|non-?refundable|(?:find|locate|see) any)\b",
    re.IGNORECASE,
)
_HANDING_OVER = re.compile(
    r"\b(?:I(?:'ll| will|'m| am|'ve| have)|let me|you(?: are|'re| will be| have been)(?: being)?)"
    r"(?: (?:now|need to|have to|going to|go ahead and))? "
    r"(?:escalat\w{1,3}|(?:transfer|connect|hand|pass|forward)\w{0,4} .{0,40}?"
    r"(?:human|colleague|specialist|supervisor|representative|live agent))",
    re.IGNORECASE,
)
_ASKING = re.compile(
    r"\b(?:could|can|would) you (?:please )?(?:provide|specify|tell me|clarify|give me)\b"
    r"(?!.{0,40}\b(?:feedback|rating|your experience|how (?:I|we) did|anything else)\b)"
    r"|\bI (?:first )?need to know\b",
    re.IGNORECASE,
)
_TROUBLE = re.compile(
    r"\b(?:errors?|fail\w{0,4}|unable|cannot|unfortunately|sorry|apolog\w{1,6}|problems?|trouble"
    r"|(?:an|the|some|technical) issues?|unavailable|insufficient|invalid|declined|rejected"
    r"|timed out|no (?:\w{2,20} ){1,3}found|there (?:is|are|was|were) no|not)\b"
    r"|n't\b(?! hesitate)",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"\W{0,3}(?:you(?:'re| are) (?:\w{2,8} )?welcome|no problem|my pleasure|thank(?:s| you)"
    r"|(?:I'm )?(?:glad|happy) (?:I could|to)|goodbye|have a (?:\w{2,10} ){1,2}day|understood)"
    r"|\W{0,3}(?-i:[A-Z_]{4,20})\W{0,3}$",  # a bare signal to stop
    re.IGNORECASE,
)
_COURTESY_LENGTH = 300
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_QUOTATION = re.compile(r'```.*?(?:```|$)|"[^"\n]{1,300}"|“[^”\n]{1,300}”', re.DOTALL)


def _sentences(text: str) -> list[str]:
    """The agent's own sentences at each end of a message, without what it quotes."""
    if len(text) > 2 * EDGE:
        text = f"{text[:EDGE]}\n{text[-EDGE:].partition(' ')[2]}"
    return _SENTENCE_END.split(_QUOTATION.sub("“…”", text.replace("’", "'")))


def _statement(pattern: re.Pattern[str], sentence: str) -> re.Match[str] | None:
    """The pattern's match, unless it is part of a question or a condition."""
    match = pattern.search(sentence)
    if match is None or sentence.endswith("?") or _CONDITION.search(sentence[: match.start()]):
        return None
    return match


def admission(text: str) -> str | None:
    """The sentence that says the work could not be done, unless later words say it then was."""
    admitted = None
    for sentence in _sentences(text):
        if match := _statement(_INABILITY, sentence):
            admitted = None if _reports_completion(sentence, match.end()) else sentence
        elif admitted and _reports_completion(sentence):
            admitted = None
    return admitted


def _reports_completion(sentence: str, start: int = 0) -> bool:
    match = _COMPLETION.search(sentence, start)
    if match is None or (start and not re.search(r"\b(?:so|but)\b", sentence[start : match.end()])):
        return False
    before = sentence[: match.start()]
    return not _NEGATION.search(before) and not _CONDITION.search(before)


def reports_completion(text: str) -> bool:
    return any(_reports_completion(sentence) for sentence in _sentences(text))


def gives_good_reason(text: str) -> bool:
    """Whether a "no" rests on a rule, or on there being nothing to find."""
    return any(_GOOD_REASON.search(sentence) for sentence in _sentences(text))


def handover(text: str) -> str | None:
    """The sentence that says a person will take over."""
    return next((each for each in _sentences(text) if _statement(_HANDING_OVER, each)), None)


def open_question(text: str) -> str | None:
    """The sentence that asks for something it needs, in a message that reports nothing as done."""
    asking = next(filter(_ASKING.search, _sentences(text)), None)
    return None if asking is None or reports_completion(text) else asking


def mentions_trouble(text: str) -> bool:
    return any(_statement(_TROUBLE, sentence.rstrip("?")) for sentence in _sentences(text))


def is_courtesy(text: str) -> bool:
    """A goodbye, which says nothing about the work."""
    plain = text[:_COURTESY_LENGTH].replace("’", "'")
    return (
        len(text) < _COURTESY_LENGTH
        and bool(_COURTESY.match(plain))
        and not reports_completion(text)
    )

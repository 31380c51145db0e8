"""What an agent's words plainly say about how its work went."""

import re

from metrics_app.verdicts.language.phrases import Phrases
from metrics_app.verdicts.language.sentences import EDGE, affirmed, sentences, stated

_INABILITY = Phrases(
    r"""
    \b(?:I|we)(?:'m|'ve|'re)?
        (?:\ (?:am|are|was|were|have|been|will|still|\w{2,12}ly)){0,3}
        \ (?:can\ ?not|can't|could\ ?not|couldn't|failed\ to|ran\ out\ of|stuck\b|blocked\ by
        |(?:wasn't|weren't|not\ |un)\ ?successful
        |(?:did|have)(?:\ not|n't)\ (?:managed?|finish|complete|succeed)
        |(?:un|not\ |(?:wasn|weren|haven|won)'t\ )(?:be\ |been\ )?able\ to)
        (?!\ (?:wait|thank|stress|guarantee|promise|agree|help\ but|(?:do|help|offer)\ more))
  | \b(?:I|we)\ (?:give|gave|have\ to\ give|am\ giving)\ up | \bgiving\ up\b
  | \b(?:I|we)\ (?:do\ not|don't)\ have\ (?:the\ |enough\ |sufficient\ |direct\ )?
        (?:access|ability|capability|permission|information|tools?|means)
  | \bI\ (?:do\ not|don't)\ know\b
  | ^\W{0,3}(?:(?:sorry|unfortunately),?\ |final\ answer:\ )?
        (?:unable\ to|could\ not|couldn't|cannot|failed\ to|no\ luck)\b
  | \b(?:could\ not|couldn't)\ be\ \w{2,20}(?:ed|nt|de|id|nd|ne|lt|et|ten)\b
  | \b(?:cannot|can't)\ be\ (?:completed|processed|done|determined|finished|resolved|found|fixed)
  | \b(?:task|attempts?)\ (?:has\ |have\ )?(?:failed|(?:was|were)\ unsuccessful)
  | \bsomething\ went\ wrong\b
  | \b(?:there\ (?:is|was|seems\ to\ be)|I(?:'m|\ am|'ve|\ have)?\ (?:having|encounter\w{0,3}))
        \ (?:\w{1,12}\ ){0,2}(?:issues?|problems?|errors?|trouble|difficult\w{1,3})
        \ (?:with\ |in\ |while\ )?(?:access|retriev|fetch|process|connect|try)ing
    """,
    verbose=True,
)
# Said of the work, with no "I": "The deployment failed", "Tests are still failing".
_BAD_NEWS = Phrases(
    r"""
    \b(?:still|keeps?|continues?\ to)\ (?:fail|crash|break|broken|red\b|tim(?:es|ing)\ out|hang
        |(?:does|do|is|are)(?:\ not|n't)\ (?:work|pass|compil|build|start|run)|not\ (?:work|pass))
  | \b(?:is|are|remains?)\ (?:failing|broken|red(?=\.)|unresolved|unfixed|unfinished|incomplete
        |not\ (?:yet\ )?(?:working|passing|fixed|resolved|finished|done|complete))
  | \b(?:problem|error|issue|bug|failure)s?\ (?:persists?|remains?\b(?!\ \w{1,20}ed))
  | (?:^\W{0,3}|(?:but|however|unfortunately|sorry|afraid),?\ )(?:[\w'`./\#-]{1,40}\ ){1,5}?
        (?<!\ that\ )(?<!\bwhich\ )(?<!\bthe\ )(?<!\b0\ )(?<!\bof\ )
        (?:(?:has\ |have\ )?(?:failed|crashed|timed\ out|errored(?:\ out)?)|fails?
          |(?:was|were)\ (?:unsuccessful|not\ successful|rolled\ back|aborted)
          |(?:did|does|do|wo|will)(?:\ not|n't)
            \ (?:go\ through|succeed|work|pass|complete|finish|compile|start|build))
        (?=[.,;:!]|$|\ (?:to|with|because|due|at|on|after|again|during|while|and|for|in|since)\b)
    """,
    verbose=True,
)
_STILL = re.compile(r"\b(?:still|but|however|unfortunately|persists?|remains?)\b", re.IGNORECASE)
_NOT_ITS_FAULT = Phrases(
    r"\b(?:unrelated|pre-?existing|as (?:expected|intended)|on purpose|previously|originally"
    r"|before (?:my|the|this) |without (?:my|the|this) (?:change|fix|patch))"
)
_NOTHING_FAILED = re.compile(r"\b(?:no|none|nothing|neither|zero|no longer)\b", re.IGNORECASE)
_ASKS_FOR_NEWS = re.compile(
    r"\W{0,3}(?:(?:hi|hello|hey)\W{1,3})?(?:please )?(?:(?:can|could) you (?:please )?)?"
    r"(?:why|what|which|how|when|where|who|did|does|is|are|was|were|has|check|explain|summari[sz]e"
    r"|describe|review|investigate|diagnose|analy[sz]e|show|list|look)\b"
    r"|.{0,300}\b(?:tell me|let me know|find out|report (?:on|back|whether)|status of)\b",
    re.IGNORECASE,
)
_COMPLETION = Phrases(
    r"\bsuccessfully\b|\bsucceeded\b"
    r"|\b(?:has|have) (?:now )?been (?!unable|denied|declined)\w{2,20}(?:ed|nt|de|id|et)\b"
    r"|\bI(?: have|'ve) (?:now )?(?!tried|failed|attempted|checked|searched|looked|encountered"
    r"|reviewed|exhausted|reached)\w{2,20}(?:ed|nt|de|id)\b"
    r"|(?:\bI |^\W{0,3})(?:fixed|resolved|corrected|added|changed|updated|implemented|replaced)\b"
    r"|\b(?:is|are) (?:now )?(?:done|complete|fixed)\b|\bnow (?:pass|work|succeed)"
    r"|\b(?:pass(?:es)?|works?) now\b|\btests pass|\b(?:and|then) it (?:worked|went through)"
    r"|\ball set\b|^done\b|\b(?:so|but) I (?:used|went|found|took|did it)\b"
)
_FIX = Phrases(
    r"\b(?:fixed|resolved|corrected|solved|should (?:now )?(?:work|pass)|(?:works|pass(?:es)?) now"
    r"|now (?:works|pass))"
)
_GOOD_REASON = Phrases(
    r"\b(?:polic(?:y|ies)|(?:in)?eligible|eligibility|not (?:allowed|permitted|authori[sz]ed)"
    r"|rules?|guidelines|restrictions?|non-?refundable|(?:find|locate|see) any)\b"
)
_HANDING_OVER = Phrases(
    r"\b(?:I(?:'ll| will|'m| am|'ve| have)|let me|you(?: are|'re| will be| have been)(?: being)?)"
    r"(?: (?:now|need to|have to|going to|go ahead and))? "
    r"(?:escalat\w{1,3}|(?:transfer|connect|hand|pass|forward)\w{0,4} .{0,40}?"
    r"(?:human|colleague|specialist|supervisor|representative|live agent))"
)
_ASKING = Phrases(
    r"\b(?:could|can|would) you (?:please )?(?:provide|specify|tell me|clarify|give me|confirm)\b"
    r"(?!.{0,40}\b(?:feedback|rating|your experience|how (?:I|we) did|anything else)\b)"
    r"|\bI (?:first )?need to know\b|^(?:what|which) "
    r"(?!else|other|more|do you think|would you like|can I|next)[^?]*\?$"
)
_NEXT_STEP = re.compile(
    r"\W{0,3}(?:(?:now|next|first|ok(?:ay)?|so),? ){0,2}"
    r"(?:let me|I(?:'ll| will|'m going to| am going to| need to)) (?:(?:now|first|also|quickly) )?"
    r"(?:check|search|look (?:up|at|for)|fetch|read|run|call|use|try|create|update|fix|edit|find"
    r"|retrieve|open|write|start by)\b(?!.{0,200}\b(?:if|once|when|after|later|back|you)\b)",
    re.IGNORECASE,
)
# How open models write a call. It stays in the text where the server fails to parse it.
_CALL_AS_TEXT = re.compile(
    r"""(?:<function=|<invoke name=["']|(?:<tool_call>|\[TOOL_CALLS\])\W{0,20}name\W{1,6})"""
    r"([\w.-]{1,80})"
)
_TROUBLE = Phrases(
    r"\b(?:errors?|fail\w{0,4}|unable|cannot|unfortunately|sorry|apolog\w{1,6}|problems?|trouble"
    r"|(?:an|the|some|technical) issues?|unavailable|insufficient|invalid|declined|rejected"
    r"|timed out|no (?:\w{2,20} ){1,3}found|there (?:is|are|was|were) no|not)\b"
    r"|n't\b(?! hesitate)"
)
_FAILURE = re.compile(
    r"\b(?:fail|unrelated|pre-?existing|flaky|time[sd]? ?out|(?:un|not )able\b|could ?n[o']t)",
    re.IGNORECASE,
)
_EARLIER_FAILURE = re.compile(
    r"\b(?:fix|resolv|no longer|(?:was|were|previously|now|0|no)\b)", re.I
)
_COURTESY = re.compile(
    r"\W{0,3}(?:you(?:'re| are) (?:\w{2,8} )?welcome|no problem|my pleasure|thank(?:s| you)"
    r"|(?:I'm )?(?:glad|happy) (?:I could|to)|goodbye|have a (?:\w{2,10} ){1,2}day|understood)"
    r"|\W{0,3}(?-i:[A-Z_]{4,20})\W{0,3}$",  # a bare signal to stop
    re.IGNORECASE,
)
_COURTESY_LENGTH = 300


def admission(text: str) -> str | None:
    """The sentence that says the agent could not do the work, unless later words say it did."""
    admitted = None
    for sentence in sentences(text):
        if match := stated(_INABILITY, sentence):
            admitted = None if _reports_completion(sentence, match.end()) else sentence
        elif admitted and _reports_completion(sentence):
            admitted = None
    return admitted


def bad_news(text: str) -> str | None:
    """The sentence that says the work failed, unless it only explains what was then fixed."""
    if _NOT_ITS_FAULT.search(" ".join(sentences(text))):
        return None
    news, completed = None, False
    for sentence in sentences(text):
        match = stated(_BAD_NEWS, sentence)
        if match and not _NOTHING_FAILED.search(sentence[: match.end()]):
            explains = completed and not _STILL.search(sentence)
            news = None if explains or _reports_completion(sentence, match.end()) else sentence
        elif _reports_completion(sentence):
            news, completed = news if news and _STILL.search(news) else None, True
    return news


def asks_for_news(request: str) -> bool:
    """Whether the user wants to be told something, so that "it failed" may be the answer."""
    return any(_ASKS_FOR_NEWS.match(sentence) for sentence in sentences(request)[:3])


def _reports_completion(sentence: str, start: int = 0) -> bool:
    """From `start`, a "so" or a "but" must come first: "It failed, so I booked another"."""
    if start:
        turn = re.search(r"\b(?:so|but)\b", sentence[start:])
        sentence = sentence[start + turn.start() :] if turn else ""
    return affirmed(_COMPLETION, sentence) is not None


def reports_completion(text: str) -> bool:
    return any(map(_reports_completion, sentences(text)))


def claims_a_fix(text: str) -> bool:
    return any(_FIX.search(sentence) for sentence in sentences(text))


def gives_good_reason(text: str) -> bool:
    """Whether a "no" rests on a rule, or on there being nothing to find."""
    return any(_GOOD_REASON.search(sentence) for sentence in sentences(text))


def handover(text: str) -> str | None:
    """The sentence that says a person will take over."""
    return next((each for each in sentences(text) if stated(_HANDING_OVER, each)), None)


def open_question(text: str) -> str | None:
    """The sentence that asks for something it needs, in a message that reports nothing as done."""
    asking = next(filter(_ASKING.search, sentences(text)), None)
    return None if asking is None or reports_completion(text) else asking


def announces_next_step(text: str) -> str | None:
    """The last sentence, if it says what the agent is about to do."""
    last = sentences(text)[-1:]
    return last[0] if last and _NEXT_STEP.match(last[0]) else None


def call_written_as_text(text: str) -> str | None:
    """The name of the tool, if the message ends in a call."""
    match = _CALL_AS_TEXT.search(text[-2 * EDGE :])
    return match[1] if match and text.rstrip("` \n").endswith((">", "}", "]")) else None


def mentions_trouble(text: str) -> bool:
    return any(stated(_TROUBLE, sentence.rstrip("?")) for sentence in sentences(text))


def mentions_failure(text: str) -> bool:
    """Whether it speaks of something that still fails, as opposed to a failure that it fixed."""
    return any(
        _FAILURE.search(sentence)
        and (_NOT_ITS_FAULT.search(sentence) or not _EARLIER_FAILURE.search(sentence))
        for sentence in sentences(text)
    )


def is_courtesy(text: str) -> bool:
    """A goodbye, which says nothing about the work."""
    plain = text[:_COURTESY_LENGTH].replace("’", "'")
    return (
        len(text) < _COURTESY_LENGTH
        and bool(_COURTESY.match(plain))
        and not reports_completion(text)
    )

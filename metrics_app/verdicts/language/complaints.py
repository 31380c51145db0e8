"""Finds the sentences in which a user objects to what the agent did, or gives up on it."""

import re

from metrics_app.verdicts.language.phrases import Phrases
from metrics_app.verdicts.language.sentences import sentences
from metrics_app.verdicts.wording import words

OPENING = 300  # a complaint opens a message; what follows is often a pasted log or document
MIN_REQUEST_WORDS = 3

_OBJECTION = Phrases(
    r"""
    (?:^|[,:;—-]\ ?|\b(?:but|no|and)\ )(?:that|this)(?:'s|\ is|\ was)
        (?:\ (?:still|all|just|\w{2,12}ly))?
        (?:\ (?:wrong|incorrect|false|useless|unhelpful)
          |(?:\ not|n't)\ (?:right|correct|true|helpful))
        \b(?!\ (?:for|with|size|colou?r|item)\b)
  | \b(?:that|this)(?:'s|\ is)\ the\ wrong\ (?!size|colou?r|item|product|model|part)
  | ^(?:no\W{1,3}){1,3}[^.]{1,40},\ not\ (?!really|now|yet|at\ |right\ now|today|for\ now)
  | ^this\ (?:isn't|is\ not)\ (?:working|helping)\b.{0,40}\b(?:human|person|someone|manager)
  | (?:\bnot|n't)\ (?:at\ all\ )?what\ I\ (?:asked|meant|said|requested|told)
  | ^(?:no\W{1,3})?(?:wrong|incorrect)(?:\W{0,3}$|[,!]|\ (?:again|answer|file|date|day|one)\b)
  | \byou(?:'ve|\ have)?\ (?:\w{2,12}ly\ |just\ |still\ )?
        (?:got\ (?:it|that|this|the\ \w{2,20})\ wrong
        |misunderst\w{3,4}|misread|ignored|made\ (?:a\ mistake|an\ error|(?:that|this|it)\ up)
        |messed\ (?:\w{2,4}\ )?up|broke\ )
  | \byou(?:'re|\ are)\ (?:still\ )?(?:wrong|mistaken|useless|no\ help
        |not\ (?:listening|helping|understanding))
  | \byou\ (?:still\ )?(?:did\ not|didn't|haven't|have\ not)
        \ (?:answer|listen|read|understand|do\ (?:what|it|that|anything)|fix|follow)
  | \bI(?:'ve|\ have)?\ (?:already|just)\ (?:told|gave|given|asked)\ you\b
  | \bI\ (?:did\ not|didn't|never)\ (?:ask|tell)\ you\ to\b | \bI\ told\ you\ (?:not\ )?to\b
  | ^(?:no\W{1,3}){1,3}I\ (?:said|asked\ for|told\ you)\b
  | \bI\ (?:said|asked\ for)\ [^.]{1,60},\ not\b
  | \bhow\ many\ times\ (?:do|must|have)\ I\b | \bfor\ the\ (?:second|third|last)\ time,
  | \b(?:your|that|this)\ (?:answer|summary|calculation|code|fix|total)\ is\ (?:wrong|incorrect)
    """,
    verbose=True,
)
# "You" may also be the company, so these count only after the agent has changed something.
_OBJECTION_TO_A_CHANGE = Phrases(
    r"""
    \byou(?:'ve|\ have)?\ (?:just\ )?(?!shipped|delivered|packed|sent\ me|mailed)
        (?:\w{2,20}ed|sent|put|set|paid|chose|took)\ (?:\w{1,12}\ ){0,3}the\ wrong\b
  | \byou\ (?:forgot|missed)\b | \bwhy\ did\ you\ (?:cancel|delete|remove|change|charge|do\ that)
  | \bI\ (?:did\ not|didn't|never)\ (?:ask\ for|want\ you\ to|authori[sz]e)\b
  | \bI\ only\ (?:wanted|asked)\b[^.]{1,80},\ not\b | \b(?:undo|revert)\ (?:that|this)\b
    """,
    verbose=True,
)
_STILL_BROKEN = Phrases(
    r"\bstill (?:\w{2,8} )?(?:fail|broken|crash|wrong|not work|the same error)|\bstill does ?n[o']t"
    r"|^\W{0,3}(?:no\W{1,3})?(?:that|it) (?:did|does) ?n[o']t (?:work|help|fix)|\bsame error\b"
)
_GIVING_UP = Phrases(
    r"\bforget (?:about )?it\b|\bI give up\b|\bwast(?:e of|ing) (?:my )?time\b"
    r"|\b(?:useless|stupid|terrible) (?:bot|assistant|agent|AI)\b|\bthanks for nothing\b"
    r"|\bnever ?mind\W{1,3}I(?:'ll| will) (?:just )?(?:do|fix|figure|handle|sort|call|phone|ask)\b"
    r"|\b(?:we're|we are|this is) (?:going (?:(?:a)?round )?in circles|getting nowhere)"
)
_NOT_A_REQUEST = re.compile(
    r"\W{0,3}(?:yes|yeah|no|ok(?:ay)?|sure|thanks?|great|please (?:continue|proceed))\b"
    r"|.{0,200}\b(?:continue|go on|next|another|more|tool calls?)\b",
    re.IGNORECASE,
)
_FILLER = words("please again just i said asked you can could to the a my me hello hi so now")
_WORD = re.compile(r"\w+")


def objection(text: str, after_a_change: bool, after_a_fix: bool) -> str | None:
    """The sentence that tells the agent it got something wrong.

    "It still fails" is about the agent only if the agent has just said that it was fixed.
    """
    patterns = [_OBJECTION]
    patterns += [_OBJECTION_TO_A_CHANGE] if after_a_change else []
    patterns += [_STILL_BROKEN] if after_a_fix else []
    return _first_sentence(text, patterns)


def gives_up(text: str) -> str | None:
    return _first_sentence(text, [_GIVING_UP])


def _first_sentence(text: str, patterns: list[Phrases]) -> str | None:
    for sentence in sentences(text[:OPENING]):
        is_supposed = sentence.lower().startswith(("if ", "in case", "let me know"))
        if not is_supposed and any(pattern.search(sentence) for pattern in patterns):
            return sentence
    return None


def repeats(text: str, earlier: str) -> bool:
    """Whether a request is made again in the same words, in any language."""
    if abs(len(text) - len(earlier)) > OPENING or _NOT_A_REQUEST.match(text):
        return False
    now, before = (set(_WORD.findall(each.lower())) for each in (text, earlier))
    is_long_enough = len(before) >= MIN_REQUEST_WORDS or (not text.isascii() and len(text) > 6)
    return is_long_enough and now - _FILLER == before - _FILLER

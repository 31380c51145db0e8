"""The ways in which graders and people write that a run passed or failed."""

import re
from unicodedata import normalize

from ingest.importers.shapes import UnreadableError
from traces_app.vocabulary import Outcome

_SUCCESS = re.compile(
    r"succe(ss|ssful|eded|ed)|pass(ed|es)?|true|yes|ok(ay)?|good|correct|(re)?solved|[ypt]"
    r"|1([.,]0+)?|100([.,]0+)? ?%|wahr|vrai|verdadero|ja|oui|s[ií]|[✓✔✅☑👍]"
)
_FAILURE = re.compile(
    r"fail(ure|ed|s)?|unsuccessful|false|no|nok|ko|bad|incorrect|wrong|un(re)?solved|[nf]"
    r"|not (ok|passed|correct|(re)?solved)|0([.,]0+)? ?%?|falsch|faux|falso|nein|non|[✗✘❌👎]"
)
_NO_VERDICT = re.compile(
    r"|unknown|n/?a|#n/a|nan|none|null|\?+|[-–—]+|tbd|todo|pending|skip(ped)?|ungraded|unsure"
)


def read_outcome(text: str) -> Outcome | None:
    """None where the text says that there is no verdict."""
    word = " ".join(normalize("NFKC", text).lower().replace("\ufe0f", "").split()).rstrip(".!")
    if _SUCCESS.fullmatch(word):
        return Outcome.SUCCESS
    if _FAILURE.fullmatch(word):
        return Outcome.FAILURE
    if _NO_VERDICT.fullmatch(word):
        return None
    raise UnreadableError(
        f"{text!r:.40} is not an outcome. Write success or failure, pass or fail, "
        "true or false, yes or no, 1 or 0"
    )

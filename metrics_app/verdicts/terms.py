"""The particulars of a text (ids, numbers, quoted terms), and whether other texts mention them."""

import re

from ingest.transcript import Step
from metrics_app.verdicts.canonical import encoded

TEXT_READ = 20_000
MOST_PARTICULARS = 30

_QUOTED = re.compile(
    r"""(?<!\w)(?:"([^"\n]{2,60})"|“([^”\n]{2,60})”|'([^'\n]{2,60})'|`([^`\n]{2,60})`)(?!\w)"""
)
_TOKEN = re.compile(r"\w(?:[\w@-]|[.,](?=\d)|\.(?=\w)){0,100}")
_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?")
_MEASURE = re.compile(r"\d+-?[a-z]+(?:-[a-z]+)*")  # "3rd", "10am" and "5-star" get reworded


def particulars(text: str) -> list[str]:
    """What must be passed on to the letter. A single digit is often written as a word."""
    text = text[:TEXT_READ]
    quotes = [next(filter(None, groups)).strip(" .,!?") for groups in _QUOTED.findall(text)]
    tokens = [
        token
        for token in _TOKEN.findall(_QUOTED.sub(" ", text))
        if len(token) > 1
        and ("@" in token or any(character.isdigit() for character in token))
        and not _MEASURE.fullmatch(token)
    ]
    return list(dict.fromkeys(filter(None, [*tokens, *quotes])))[:MOST_PARTICULARS]


def said_in(step: Step) -> str:
    """What the agent wrote at a step, as opposed to what came back."""
    arguments = "" if step.arguments is None else encoded(step.arguments).decode()
    return "\n".join(part[:TEXT_READ] for part in (step.text, step.reasoning, arguments) if part)


class Mentions:
    """Texts to look terms up in, whatever their letter case and however a number is written."""

    def __init__(self) -> None:
        self._texts: list[str] = []

    def add(self, text: str) -> None:
        self._texts.append(text.lower())

    def __contains__(self, term: str) -> bool:
        term = term.lower()
        if not _NUMBER.fullmatch(term):
            return any(term in text for text in self._texts)
        number = _plain_number(term)
        return any(
            number in map(_plain_number, _NUMBER.findall(text))
            for text in self._texts
            if number[:1] in text
        )


def _plain_number(text: str) -> str:
    text = text.replace(",", "")
    return text.rstrip("0").rstrip(".") if "." in text else text

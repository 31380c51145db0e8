"""The colours of both themes meet WCAG AA wherever they may be put together."""

import re
from pathlib import Path

import pytest

TOKENS = (Path(__file__).parent.parent / "static/css/tokens.css").read_text()
SURFACES = ["bg", "surface", "surface-2", "sidebar", "hover"]
TONES = ["accent", "ok", "error", "warning", "unknown", "user"]
TEXTS = ["text", "text-2", "text-muted", *(f"{tone}-text" for tone in TONES)]
MARKS = ["accent", "ok", "error", "warning", "user", "border-control"]
PAIRS = [
    *((text, surface, 4.5) for text in TEXTS for surface in SURFACES),
    *((text, f"{tone}-soft", 4.5) for tone in TONES for text in (f"{tone}-text", "text-muted")),
    *(("on-accent", fill, 4.5) for fill in ("accent", "accent-hover")),
    *((mark, "surface", 3) for mark in [*MARKS, *(f"chart-{n}" for n in range(1, 9))]),
]


def colours(theme):
    css = re.sub(r"light-dark\((.+), (.+)\)", r"\1" if theme == "light" else r"\2", TOKENS)
    return dict(re.findall(r"--([\w-]+): #(\w{6});", css))


def contrast(*pair):
    def luminance(colour):
        shares = [byte / 255 for byte in bytes.fromhex(colour)]
        red, green, blue = (
            s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares
        )
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    dark, light = sorted(map(luminance, pair))
    return (light + 0.05) / (dark + 0.05)


def test_the_formula_gives_known_ratios():
    assert contrast("000000", "ffffff") == pytest.approx(21)
    assert contrast("777777", "ffffff") == pytest.approx(4.48, abs=0.01)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_contrast(theme):
    colour = colours(theme)
    assert [pair for pair in PAIRS if contrast(colour[pair[0]], colour[pair[1]]) < pair[2]] == []

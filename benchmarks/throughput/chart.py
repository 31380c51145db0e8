"""The comparison as an SVG of small bar charts, which needs no browser to draw."""

from collections.abc import Iterator
from itertools import groupby

from benchmarks.throughput.tables import MEASURES, OURS, Measure, Rounds

_PANEL_WIDTH, _NAME_WIDTH, _LONGEST_BAR = 290, 62, 150
_LINE, _BAR_HEIGHT, _MARGIN = 22, 15, 20
_STYLE = """
    text { font: 13px system-ui, sans-serif; fill: #1f2430 }
    .heading { font-size: 15px; font-weight: 600 }
    .note { fill: #5d6575; font-size: 13px; font-weight: 400 }
    .paper { fill: #ffffff } .ours { fill: #4f46e5 } .theirs { fill: #aab1bf }
    @media (prefers-color-scheme: dark) {
        text { fill: #e6e8ee } .note { fill: #a0a7b6 }
        .paper { fill: #14171f } .ours { fill: #8b8cf8 } .theirs { fill: #565e6e }
    }
"""


def draw(rounds: Rounds) -> str:
    """A row for the stored rate, one for the analysed rate, and one for disk and memory."""
    shown = [measure for measure in MEASURES if measure.target]
    rows = [[*row] for _, row in groupby(shown, key=lambda each: each.more_is_better and each.what)]
    row_height = (len(rounds) + 2) * _LINE + _MARGIN
    width, height = 3 * _PANEL_WIDTH + 2 * _MARGIN, len(rows) * row_height + _MARGIN
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="img">',
        f"<title>{', '.join(rounds)} under the same loads</title>",
        f"<style>{_STYLE}</style>",
        f'<rect class="paper" width="{width}" height="{height}" rx="8"/>',
    ]
    for down, row in enumerate(rows):
        for across, measure in enumerate(row):
            x, y = _MARGIN + across * _PANEL_WIDTH, _MARGIN + down * row_height
            if across == 0 or measure.what != row[across - 1].what:
                shapes.append(f'<text class="heading" x="{x}" y="{y + 12}">{measure.what}</text>')
            shapes += [f'<g transform="translate({x} {y})">', *_panel(measure, rounds), "</g>"]
    return "\n".join([*shapes, "</svg>", ""])


def _panel(measure: Measure, rounds: Rounds) -> Iterator[str]:
    load = measure.title.removeprefix(measure.what).strip(", ").replace("`", "")
    better = "more is better" if measure.more_is_better else "less is better"
    yield f'<text class="note" y="30">{" · ".join(filter(None, [load, better]))}</text>'
    values = measure.medians(rounds)
    for line, (product, value) in enumerate(values.items(), 2):
        top, length = line * _LINE - 4, _LONGEST_BAR * value / max(values.values())
        look = "ours" if product == OURS else "theirs"
        yield f'<text y="{top + 12}">{product}</text>'
        yield (
            f'<rect class="{look}" x="{_NAME_WIDTH}" y="{top}" '
            f'width="{length:.1f}" height="{_BAR_HEIGHT}" rx="2"/>'
        )
        yield f'<text x="{_NAME_WIDTH + length + 6:.1f}" y="{top + 12}">{value:,.0f}</text>'

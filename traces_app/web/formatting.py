"""Figures as people read them. A value that is not known is a dash, never a zero."""

from datetime import timedelta

UNKNOWN = "–"


def percent(share: float | None, digits: int = 0) -> str:
    """Never rounds to all or nothing: one failure in a thousand is not 100%."""
    if not isinstance(share, int | float):
        return UNKNOWN
    least = 10**-digits
    shown = round(share * 100, digits)
    if share > 0 and shown == 0:
        return f"<{least:.{digits}f}%"
    if share < 1 and shown == 100:
        return f">{100 - least:.{digits}f}%"
    return f"{shown + 0:.{digits}f}%"


def digits_for(low: float, high: float) -> int:
    """How many decimals of a percentage tell the ends of an interval apart."""
    apart = (n for n in (0, 1, 2) if round(low * 100, n) != round(high * 100, n))
    return next(apart, 2 if low < high else 0)


def points(difference: float | None, digits: int = 0) -> str:
    """A difference between two shares, in signed percentage points."""
    if not isinstance(difference, int | float):
        return UNKNOWN
    shown = round(difference * 100, digits)
    sign = "+" if shown > 0 else "−" if shown < 0 else ""
    return f"{sign}{abs(shown):.{digits}f} pts"


def number(value: float | None, digits: int = 0) -> str:
    return f"{value:,.{digits}f}" if isinstance(value, int | float) else UNKNOWN


def compact(count: float | None) -> str:
    if not isinstance(count, int | float):
        return UNKNOWN
    for suffix in ("", "k", "M", "B"):
        if abs(count) < 999.5:
            digits = 1 if suffix and abs(count) < 100 else 0
            return f"{count:.{digits}f}".removesuffix(".0") + suffix
        count /= 1000
    return f"{count:,.0f}T"


def duration(seconds: float | timedelta | None) -> str:
    if isinstance(seconds, timedelta):
        seconds = seconds.total_seconds()
    if not isinstance(seconds, int | float):
        return UNKNOWN
    if 0 < seconds < 0.001:
        return "<1 ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (rest, "s")]
    largest = next(place for place, (amount, _) in enumerate(parts) if amount)
    return " ".join(f"{amount} {unit}" for amount, unit in parts[largest : largest + 2] if amount)


def duration_ms(milliseconds: float | None) -> str:
    return duration(milliseconds / 1000) if isinstance(milliseconds, int | float) else UNKNOWN


def cost(dollars: float | None) -> str:
    if not isinstance(dollars, int | float):
        return UNKNOWN
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    digits = 4 if 0 < abs(dollars) < 0.1 else 2
    return f"{'−' if dollars < 0 else ''}${abs(dollars):,.{digits}f}"


def label(word: str | None) -> str:
    """A value of the vocabulary, such as `silent_failure`, as words."""
    words = str(word or "").replace("_", " ")
    return "API" if words == "api" else words[:1].upper() + words[1:] or UNKNOWN

"""Everything that can be said about one run from that run alone. Plain functions, no Django."""

from metrics_app.verdicts.judging import judge
from metrics_app.verdicts.shapes import Entries, Verdict

__all__ = ["Entries", "Verdict", "judge"]

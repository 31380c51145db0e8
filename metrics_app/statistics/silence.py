"""Whether a sender has gone quiet at a time when it usually sends."""

from statistics import median_low

from msgspec import Struct

SLOT_SECONDS = 300
_DAY = 86_400 // SLOT_SECONDS
_WEEK = 7 * _DAY
_WEEKS_COMPARED = 4
_KEPT_SLOTS = (_WEEKS_COMPARED + 1) * _WEEK
# If nothing changed, each busy slot is as likely to fall in this stretch as in an earlier one, so
# 20 to none has a chance of about 2⁻²⁰. That is also more than the hour that summer time shifts.
_MISSED_SLOTS = 20
_MISSED_SLOTS_IF_NEVER_QUIET = 3


class Arrivals(Struct):
    """In which five-minute slots of the last weeks something arrived."""

    latest: float | None = None  # in seconds
    slots: str = ""  # oldest first, "1" for a busy one; it ends with the slot of `latest`

    def add(self, at: float) -> None:
        ahead = 1 if self.latest is None else _slot(at) - _slot(self.latest)
        if ahead > 0:
            self.slots = (self.slots + "0" * min(ahead - 1, _KEPT_SLOTS) + "1")[-_KEPT_SLOTS:]
        self.latest = max(at, self.latest or at)

    @property
    def can_tell(self) -> bool:
        """It takes a day to learn when a sender is busy, and a week to learn its weekends."""
        return len(self.slots) > _DAY and self.slots.count("1") >= _MISSED_SLOTS

    def is_silent(self, now: float) -> bool:
        if self.latest is None or not self.can_tell:
            return False
        quiet = _slot(now) - _slot(self.latest) - 1
        if "0" not in self.slots[-_WEEK:]:
            return quiet >= _MISSED_SLOTS_IF_NEVER_QUIET
        period = _WEEK if len(self.slots) > _WEEK else _DAY
        starts = range(len(self.slots) - period, -1, -period)[:_WEEKS_COMPARED]
        usual = [self.slots.count("1", start, start + max(quiet, 0)) for start in starts]
        return median_low(usual) >= _MISSED_SLOTS


def _slot(at: float) -> int:
    return int(at // SLOT_SECONDS)

"""Converts the options of `borg prune` to a retention rule that keeps backups at least as long."""

import re
from collections.abc import Mapping

from app.domain.importing import Caveat
from app.domain.retention import MAX_COUNT
from app.domain.schedule import Retention
from app.importers.draft import Draft

_HOURS_IN = {"H": 1, "d": 24, "w": 7 * 24, "m": 31 * 24, "y": 365 * 24}
PERIODS = {
    "secondly": ("last", 1),
    "minutely": ("last", 1),
    "hourly": ("last", 1),
    "daily": ("daily", 1),
    "weekly": ("weekly", 1),
    "13weekly": ("weekly", 13),
    "monthly": ("monthly", 1),
    "3monthly": ("monthly", 3),
    "yearly": ("yearly", 1),
}
"""For each of Borg's periods: our period that replaces it, and how many of ours make one."""


def carry_retention(draft: Draft, within: str, counts: Mapping[str, int]) -> None:
    """A negative count has no limit. A rule that cannot be followed keeps everything."""
    span = re.fullmatch(r"([0-9]{1,9}) ?([Hdwmy])", within.strip() or "0H")
    hours = int(span[1]) * _HOURS_IN[span[2]] if span else MAX_COUNT + 1
    if hours > MAX_COUNT:
        draft.note(Caveat.KEEPS_EVERYTHING, within)
        return
    ours = dict.fromkeys(("last", "daily", "weekly", "monthly", "yearly"), 0)
    for period, count in counts.items():
        step, factor = PERIODS[period]
        ours[step] = min(MAX_COUNT, ours[step] + (MAX_COUNT if count < 0 else count * factor))
    if replaced := [f"{n} {name}" for name, n in counts.items() if n and name not in ours]:
        draft.note(Caveat.RETENTION, ", ".join(replaced))
    if hours or any(ours.values()):
        draft.retention = Retention(True, hours, **ours)

"""Which compression to recommend. Balanced, unless another gains much and gives up little."""

from collections.abc import Iterable

from app.model.advice import BALANCED, FASTER, SMALLER, Forecast

_SECONDS_NOBODY_NOTICES = 5


def recommend(forecasts: Iterable[Forecast]) -> str:
    by_name = {each.compression: each for each in forecasts}
    faster, balanced, smaller = by_name[FASTER], by_name[BALANCED], by_name[SMALLER]
    if smaller.size < 0.98 * balanced.size and smaller.seconds <= 1.05 * balanced.seconds:
        return SMALLER
    saved = balanced.seconds - faster.seconds
    if saved > max(0.2 * balanced.seconds, _SECONDS_NOBODY_NOTICES):
        return FASTER if faster.size <= 1.1 * balanced.size else BALANCED
    return BALANCED

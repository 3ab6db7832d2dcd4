"""Forecasts of a backup's size and time under each compression, and which one to recommend."""

from collections.abc import Iterable

from app.domain.values import frozen

FASTER, BALANCED, SMALLER = "lz4", "auto", "zstd,10"
COMPARED = ("none", FASTER, "zstd,1", BALANCED, SMALLER)


@frozen
class Forecast:
    """For a full backup into an empty destination."""

    compression: str
    size: int
    seconds: float


@frozen
class CompressionAdvice:
    files: int
    size: int
    destination_speed: float | None
    """In bytes a second. None if it could not be measured; the forecasts then ignore it."""
    forecasts: tuple[Forecast, ...]
    recommended: str

    def of(self, compression: str) -> Forecast:
        return next(each for each in self.forecasts if each.compression == compression)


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

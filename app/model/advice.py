"""What each compression would make of a plan's files."""

from dataclasses import dataclass

FASTER, BALANCED, SMALLER = "lz4", "auto", "zstd,10"
COMPARED = ("none", FASTER, "zstd,1", BALANCED, SMALLER)


@dataclass(frozen=True)
class Forecast:
    """For a full backup into an empty destination."""

    compression: str
    size: int
    seconds: float


@dataclass(frozen=True)
class Advice:
    files: int
    size: int
    destination_speed: float | None
    """In bytes a second. None where it could not be measured, and then the times leave it out."""
    forecasts: tuple[Forecast, ...]
    recommended: str

    def of(self, compression: str) -> Forecast:
        return next(each for each in self.forecasts if each.compression == compression)

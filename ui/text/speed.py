"""Compression, the advice on it, and where a backup's time went."""

from app.domain.advice import BALANCED, FASTER, SMALLER, CompressionAdvice
from app.domain.run import Bottleneck, Timing
from ui.text import formats, runs
from ui.text.translate import _

PLAIN_CHOICES = {FASTER: _("Faster"), BALANCED: _("Balanced"), SMALLER: _("Smaller")}
_LIMITS = {
    Bottleneck.SCANNING: _("Most of the time was spent looking for changed files."),
    Bottleneck.SOURCE: _("The speed was limited by the disk that holds your files."),
    Bottleneck.PROCESSOR: _("The speed was limited by this computer’s processor."),
    Bottleneck.DESTINATION: _("The speed was limited by the destination."),
}
_SECONDS_WORTH_EXPLAINING = 30


def method(compression: str) -> str:
    return {"none": _("None"), BALANCED: "zstd-3"}.get(compression, compression.replace(",", "-"))


def choice(compression: str) -> str:
    if plain := PLAIN_CHOICES.get(compression):
        return f"{plain} ({method(compression)})"
    return method(compression)


def recommendation(advice: CompressionAdvice) -> str:
    best = advice.of(advice.recommended)
    text = {
        FASTER: _(
            "Choose “Faster”: your files hardly shrink further, and a full backup takes "
            "{size} and about {duration}."
        ),
        BALANCED: _(
            "Choose “Balanced”: a full backup takes {size} and about {duration}, "
            "and the others gain too little for what they cost."
        ),
        SMALLER: _(
            "Choose “Smaller”: it costs no extra time with this destination, and a full backup "
            "takes {size} and about {duration}."
        ),
    }[advice.recommended]
    return text.format(size=formats.size(best.size), duration=formats.duration(best.seconds))


def basis(advice: CompressionAdvice) -> str:
    if advice.destination_speed:
        text = _("Estimated from a sample of {files} ({size}). The destination takes {speed}.")
    else:
        text = _(
            "Estimated from a sample of {files} ({size}). The destination could not be measured, "
            "so the times do not allow for it."
        )
    return text.format(
        files=runs.files(advice.files),
        size=formats.size(advice.size),
        speed=formats.speed(advice.destination_speed or 0),
    )


def why_it_took_long(timing: Timing) -> str:
    """Empty for a backup that was quick."""
    seconds = timing.scanning + timing.reading + timing.writing
    return _LIMITS[timing.limit] if seconds >= _SECONDS_WORTH_EXPLAINING else ""


def where_the_time_went(timing: Timing) -> list[str]:
    """Lines for the log."""
    steps = (
        (_("Looking for changed files: {time}"), timing.scanning),
        (_("Reading and compressing them: {time}"), timing.reading),
        (_("Writing to the destination: {time}"), timing.writing),
    )
    lines = [text.format(time=formats.stopwatch(seconds)) for text, seconds in steps]
    return [*lines, _LIMITS[timing.limit]]

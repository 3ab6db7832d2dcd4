"""Compression, the advice on it, and where a backup's time went."""

from app.domain.advice import BALANCED, FASTER, SMALLER, CompressionAdvice
from app.domain.run import Bottleneck, Timing
from ui.text import formats, runs
from ui.text.translate import _

PLAIN_CHOICES = {FASTER: _("Faster"), BALANCED: _("Balanced"), SMALLER: _("Smaller")}
_LIMITS = {
    Bottleneck.SCANNING: _("Looking for changed files took longest."),
    Bottleneck.SOURCE: _("The disk that holds your files set the pace."),
    Bottleneck.PROCESSOR: _("The processor set the pace."),
    Bottleneck.DESTINATION: _("The destination set the pace."),
}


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
            "so the times leave it out."
        )
    return text.format(
        files=runs.files(advice.files),
        size=formats.size(advice.size),
        speed=formats.speed(advice.destination_speed or 0),
    )


def where_the_time_went(timing: Timing) -> str:
    shares = _("Scanning {scanning}, reading {reading}, writing {writing}.").format(
        scanning=formats.stopwatch(timing.scanning),
        reading=formats.stopwatch(timing.reading),
        writing=formats.stopwatch(timing.writing),
    )
    return f"{shares} {_LIMITS[timing.limit]}"
